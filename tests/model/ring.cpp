// Checks the library's own ring_writer and ring_reader under the C++ memory model, with Relacy. The ring's Memory
// parameter turns each shared word into a model of one, with the ordering that hardware_memory gives it. Then each
// ordering is weakened in turn, and the check must fail.
//
//   model-ring [SCHEDULES]
#include <sennit/transport/ring.hpp>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <span>
#include <sstream>

namespace {

using sennit::detail::ring_access;
using sennit::detail::ring_layout;

// Records start on half lines, so the model has a word and a payload for each.
constexpr std::size_t half_line = ring_layout::half_line;

// Relacy takes these names for macros.
constexpr std::memory_order relaxed = std::memory_order_relaxed;
constexpr std::memory_order acquire = std::memory_order_acquire;
constexpr std::memory_order release = std::memory_order_release;

}  // namespace

#include <relacy/relacy.hpp>

namespace {

// Each script goes round the smallest ring more than twice. The first fills it, so the writer sleeps; the second wraps
// on the last line; the third lands stamps on lines that held payload.
constexpr std::size_t longest = ring_layout::max_frame(ring_layout::min_bytes);
constexpr std::array<std::array<std::size_t, 12>, 3> scripts{{
    {longest, longest, longest, longest, longest, longest, longest, longest, longest, longest, longest, 8},
    {longest, longest, longest, 272, 8, longest, 8, longest, longest, 120, longest, longest},
    {longest, 184, longest, longest, longest, 8, 40, 120, longest, longest, longest, 56},
}};

struct experiment {
  const char* name = "";
  rl::test_result_e expected = rl::test_result_success;
  bool sleeps = true;
  std::optional<ring_access> weakened{};
  rl::memory_order to = rl::mo_relaxed;
  bool keeps_false_stamps = false;
};

experiment current;

// What two processes share. Only the first word of a half line is ever used atomically.
struct shared_ring {
  static constexpr std::size_t lines = ring_layout::min_bytes / half_line;

  alignas(half_line) std::array<std::byte, ring_layout::min_bytes> addresses{};
  std::array<rl::atomic<std::uint64_t>, lines> first_words;
  std::array<rl::var<std::size_t>, lines> payloads;

  [[nodiscard]] std::size_t line_of(const std::byte* address) const {
    return static_cast<std::size_t>(address - addresses.data()) / half_line;
  }
};

shared_ring* shared = nullptr;

struct model_memory {
  template <ring_access Access>
  static rl::memory_order order() {
    constexpr std::memory_order real = sennit::detail::hardware_memory::order<Access>;
    if (current.weakened == Access) return current.to;
    if (real == relaxed) return rl::mo_relaxed;
    if (real == acquire) return rl::mo_acquire;
    return real == release ? rl::mo_release : rl::mo_seq_cst;
  }

  template <ring_access Access>
  static std::uint64_t load(std::byte* word) noexcept {
    return shared->first_words[shared->line_of(word)].load(order<Access>(), RL_INFO);
  }

  template <ring_access Access>
  static void store(std::byte* word, std::uint64_t value) noexcept {
    const std::size_t line = shared->line_of(word);
    const bool erases = Access == ring_access::unordered && line >= ring_layout::records / half_line;
    if (!erases || !current.keeps_false_stamps) shared->first_words[line].store(value, order<Access>(), RL_INFO);
  }
};

// A byte on a socket: it stays until it is read.
class doorbell {
 public:
  void ring() {
    lock_.lock(RL_INFO);
    rung_ = true;
    lock_.unlock(RL_INFO);
    changed_.notify_one(RL_INFO);
  }

  void wait() {
    lock_.lock(RL_INFO);
    while (!rung_) changed_.wait(lock_, RL_INFO);
    rung_ = false;
    lock_.unlock(RL_INFO);
  }

 private:
  rl::mutex lock_;
  rl::condition_variable changed_;
  bool rung_ = false;
};

// The two ends take the same steps as the shm transport.
class one_way : public rl::test_suite<one_way, 2> {
 public:
  void before() {
    shared = &ring_;
    for (auto& word : ring_.first_words) word.store(0, rl::mo_relaxed, RL_INFO);
    script_ = scripts[rl::rand(scripts.size())];
    reader_starts_late_ = rl::rand(4) == 0;
    origin_ = rl::rand(2) == 0 ? 0 : UINT32_MAX - 1;
  }

  void thread(unsigned index) { index == 0 ? write_all() : read_all(); }

 private:
  void write_all() {
    sennit::detail::ring_writer<model_memory> writer(ring_.addresses, origin_);
    for (std::size_t number = 0; number < script_.size(); ++number) {
      const std::size_t size = script_[number];
      while (!writer.has_room(size) && !writer.make_room(size)) {
        if (current.sleeps) writer.prepare_to_sleep();
        if (writer.make_room(size)) break;
        writer_has_waited_ = true;
        pause(room_);
      }
      if (writer.write(size, [&](std::byte* frame) { fill(frame, number); })) {
        writer.waking_reader();
        frames_.ring();
      }
    }
  }

  // The worst payload: every line of it reads as a stamp of the next lap.
  void fill(const std::byte* frame, std::size_t number) {
    const std::size_t first = ring_.line_of(frame);
    if (number == 0 || first <= previous_) lap_ = ring_layout::lap_after(number == 0 ? origin_ : lap_);
    previous_ = first;
    for (std::size_t line = first; line <= ring_.line_of(frame + script_[number] - 1); ++line) {
      ring_.payloads[line](RL_INFO) = number;
      if (line == first) continue;
      ring_.first_words[line].store(std::uint64_t{1} << 32 | ring_layout::lap_after(lap_), rl::mo_relaxed, RL_INFO);
    }
  }

  void read_all() {
    sennit::detail::ring_reader<model_memory> reader(ring_.addresses, origin_);
    if (!current.sleeps) reader.spinning();
    // A random schedule seldom lets the writer fill the ring before the reader's first report.
    while (reader_starts_late_ && !writer_has_waited_) rl::yield(1, RL_INFO);
    for (std::size_t number = 0; number < script_.size(); ++number) {
      sennit::bytes_view frame = reader.peek();
      while (frame.data() == nullptr) {
        RL_ASSERT(!reader.broken());
        if (current.sleeps) reader.prepare_to_sleep();
        frame = reader.peek();
        if (frame.data() == nullptr) pause(frames_);
        if (current.sleeps) reader.awake();
        if (frame.data() == nullptr) frame = reader.peek();
      }
      RL_ASSERT(frame.size() == script_[number]);
      for (std::size_t line = ring_.line_of(frame.data()); line <= ring_.line_of(&frame.back()); ++line) {
        RL_ASSERT(ring_.payloads[line](RL_INFO) == number);
      }
      if (reader.consume(frame)) room_.ring();
    }
  }

  static void pause(doorbell& bell) { current.sleeps ? bell.wait() : rl::yield(1, RL_INFO); }

  shared_ring ring_;
  doorbell frames_;
  doorbell room_;
  std::span<const std::size_t> script_;
  std::uint32_t origin_ = 0;
  std::uint32_t lap_ = 0;
  std::size_t previous_ = 0;
  bool reader_starts_late_ = false;
  bool writer_has_waited_ = false;  // outside the model, so it orders nothing
};

constexpr rl::test_result_e stuck = rl::test_result_deadlock;
constexpr rl::test_result_e race = rl::test_result_data_race;

constexpr std::array<experiment, 15> experiments{{
    {"sleeping ends see every frame whole, and never stay asleep"},
    {"spinning ends see every frame whole", rl::test_result_success, false},
    {"publish_record as release loses a wake-up", stuck, true, ring_access::publish_record, rl::mo_release},
    {"find_record as acquire loses a wake-up", stuck, true, ring_access::find_record, rl::mo_acquire},
    {"reader_sleeps as release loses a wake-up", stuck, true, ring_access::reader_sleeps, rl::mo_release},
    {"reader_asleep as acquire loses a wake-up", stuck, true, ring_access::reader_asleep, rl::mo_acquire},
    {"publish_room as release loses a wake-up", stuck, true, ring_access::publish_room, rl::mo_release},
    {"find_room as acquire loses a wake-up", stuck, true, ring_access::find_room, rl::mo_acquire},
    {"writer_sleeps as release loses a wake-up", stuck, true, ring_access::writer_sleeps, rl::mo_release},
    {"writer_asleep as acquire loses a wake-up", stuck, true, ring_access::writer_asleep, rl::mo_acquire},
    {"publish_unfenced as relaxed races on the payload", race, false, ring_access::publish_unfenced},
    {"find_record as relaxed races on the payload", race, false, ring_access::find_record},
    {"publish_room as relaxed races on the payload", race, false, ring_access::publish_room},
    {"find_room as relaxed races on the payload", race, false, ring_access::find_room},
    {"old payload that is not erased passes for a frame", rl::test_result_user_assert_failed, false, std::nullopt,
     rl::mo_relaxed, true},
}};

// Relacy writes while it owns the allocator, so the stream must not allocate.
struct fixed_log : std::streambuf {
  std::array<char, 1 << 16> text{};

  fixed_log() { setp(text.data(), text.data() + text.size() - 1); }
};

bool holds(const experiment& which, rl::iteration_t schedules) {
  current = which;
  fixed_log log;
  std::ostream stream(&log);
  rl::test_params search;
  // A search that should fail stops when it does, so it can afford to be long.
  search.iteration_count = which.expected == rl::test_result_success ? schedules : 2'000'000;
  search.execution_depth_limit = 100'000;
  search.output_stream = search.progress_stream = &stream;
  rl::simulate<one_way>(search);
  // Reading a line that no one has written yet is the same race.
  const bool unwritten = search.test_result == rl::test_result_unitialized_access;
  const bool as_expected = (unwritten ? race : search.test_result) == which.expected;
  std::printf("%s: %s (%s after %llu schedules)\n", as_expected ? "ok" : "FAILED", which.name,
              rl::test_result_str(search.test_result), static_cast<unsigned long long>(search.stop_iteration));
  if (!as_expected) std::puts(log.text.data());
  return as_expected;
}

}  // namespace

int main(int argc, char** argv) {
  const rl::iteration_t schedules = argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 20'000;
  if (argc > 2 || schedules == 0) {
    std::puts("usage: model-ring [SCHEDULES]");
    return 2;
  }
  std::size_t passed = 0;
  for (const experiment& each : experiments) passed += holds(each, schedules) ? 1U : 0U;
  std::printf("cases: %zu passed, %zu failed, 0 skipped\n", passed, experiments.size() - passed);
  return passed == experiments.size() ? 0 : 1;
}
