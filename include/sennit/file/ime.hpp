// The file back end for DDN's Infinite Memory Engine, through its native client. Link with -lim_client.
// The client must be initialised once in each process, so this header keeps one word for the whole process.
#pragma once

#include <sennit/file/file.hpp>

#include <sched.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

extern "C" {  // the header has none of its own
#include <ime_native.h>
}

namespace sennit {
namespace detail {

// Exported, so that libraries which hide their symbols still share the one instance.
class [[gnu::visibility("default")]] ime_client {
 public:
  static ime_client& instance() noexcept {
    static ime_client client;
    return client;
  }

  ime_client(const ime_client&) = delete;
  ime_client& operator=(const ime_client&) = delete;
  ~ime_client() { finalize(); }

  // False if this process has finalised the client, which cannot start twice. A lock would not survive a fork.
  bool initialize() noexcept {
    const std::int64_t process = word_of_process();
    for (std::int64_t seen = word_.load(); seen != process + running; seen = word_.load()) {
      if (seen == process + finalized) return false;
      if (seen == process + starting || !word_.compare_exchange_strong(seen, process + starting)) {
        ::sched_yield();
        continue;
      }
      ::ime_native_init();
      native_finalize_ = &::ime_native_finalize;
      word_.store(process + running);
    }
    return true;
  }

  int finalize() noexcept {
    const std::int64_t process = word_of_process();
    std::int64_t expected = process + running;
    return word_.compare_exchange_strong(expected, process + finalized) ? native_finalize_() : 0;
  }

 private:
  enum stage : std::int64_t { starting, running, finalized, stages };

  ime_client() = default;
  static std::int64_t word_of_process() noexcept { return std::int64_t{::getpid()} * stages; }

  std::atomic<std::int64_t> word_{0};  // a process id and its stage; a child sees another id and starts afresh
  // A pointer, so that a program that only includes this header need not link the client.
  int (*native_finalize_)() = nullptr;
};

// Made before the program's static objects, so that it outlives a file among them.
inline const ime_client& early_ime_client = ime_client::instance();

}  // namespace detail

struct ime {
  // Clear it if the program, or its MPI library, calls ime_native_init and ime_native_finalize itself.
  bool manage_client = true;
  // The client states no limit. This is the one that its other users assume.
  std::size_t entries_per_call = 1024;

  // Exit does this too. Call it, with every file closed, in a process that ends through _exit.
  static void finalize() {
    if (detail::ime_client::instance().finalize() != 0) detail::fail_system("cannot finalise the IME client");
  }

  [[nodiscard]] std::size_t max_entries() const noexcept { return std::min<std::size_t>(entries_per_call, INT_MAX); }

  // Takes "/dir/name", "ime:/dir/name", "ime:///dir/name" or a relative path.
  [[nodiscard]] int open(const std::string& path, int flags) const {
    constexpr std::string_view prefix = "ime://";
    std::string_view rest = path;
    if (rest.starts_with("ime:")) rest.remove_prefix(rest.starts_with(prefix) ? prefix.size() : 4);
    std::string native(prefix);
    if (!rest.starts_with('/') && !path.starts_with(prefix)) {
      std::array<char, PATH_MAX> folder{};
      if (::getcwd(folder.data(), folder.size()) == nullptr) return -1;
      native.append(folder.data()).push_back('/');
    }
    native.append(rest);
    if (manage_client && !detail::ime_client::instance().initialize()) {
      detail::fail_file(errc::invalid_state, "open", path, {"this process has finalised the IME client"});
    }
    return ::ime_native_open(native.c_str(), flags, 0666);
  }
  static int close(int handle) noexcept { return ::ime_native_close(handle); }

  static std::int64_t read(int handle, std::span<const iovec> entries, std::uint64_t offset) noexcept {
    return ::ime_native_preadv(handle, entries.data(), static_cast<int>(entries.size()), static_cast<off_t>(offset));
  }
  static std::int64_t write(int handle, std::span<const iovec> entries, std::uint64_t offset) noexcept {
    return ::ime_native_pwritev(handle, entries.data(), static_cast<int>(entries.size()), static_cast<off_t>(offset));
  }

  static int sync(int handle) noexcept { return ::ime_native_fsync(handle); }
  static std::int64_t size(int handle) noexcept { return ::ime_native_lseek(handle, 0, SEEK_END); }
  static int resize(int handle, std::uint64_t bytes) noexcept {
    return ::ime_native_ftruncate(handle, static_cast<off_t>(bytes));
  }
};

}  // namespace sennit
