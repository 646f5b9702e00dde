// An observer that keeps a timeline, in the JSON that Perfetto and chrome://tracing open.
#pragma once

#include <sennit/base/text.hpp>
#include <sennit/os/descriptor.hpp>
#include <sennit/os/system_error.hpp>
#include <sennit/policy/observer.hpp>

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

namespace sennit {

class trace {
 public:
  // Later events are only counted.
  static constexpr std::size_t max_events = std::size_t{1} << 20;

  void record(const event& completed) noexcept {
    ++seen_;
    try {
      if (events_.size() < max_events) events_.push_back(completed);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): dropped() counts it
    }
  }

  [[nodiscard]] const std::vector<event>& events() const noexcept { return events_; }
  [[nodiscard]] std::size_t dropped() const noexcept { return seen_ - events_.size(); }

  // Operations overlap, so each is an asynchronous slice. Ranks of one host share the clock.
  [[nodiscard]] std::string json(int rank) const {
    std::string out = detail::text({R"({"displayTimeUnit":"ns","otherData":{"dropped":)", dropped(),
                                    R"(},"traceEvents":[)", "\n", R"({"ph":"M","name":"process_name","pid":)", rank + 1,
                                    R"(,"args":{"name":"rank )", rank, R"("}})"});
    for (std::size_t id = 0; id < events_.size(); ++id) {
      const event& each = events_[id];
      for (const bool begins : {true, false}) {
        const auto time = std::chrono::nanoseconds((begins ? each.start : each.end).time_since_epoch()).count();
        detail::append(out, {",\n", R"({"ph":")", begins ? "b" : "e", R"(","cat":"sennit","name":")",
                             each.operation == operation_kind::send ? "send" : "receive", R"(","id2":{"local":)",
                             id + 1, R"(},"pid":)", rank + 1, R"(,"tid":)", rank + 1, R"(,"ts":)", time / 1000, ".",
                             time / 100 % 10, time / 10 % 10, time % 10});
        if (begins) append_details(out, each);
        out.push_back('}');
      }
    }
    return out + "\n]}\n";
  }

  void write(const std::string& path, int rank) const {
    const std::string all = json(rank);
    const detail::descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    for (std::size_t done = 0; done < all.size();) {
      const ssize_t count = file ? ::write(file.get(), all.data() + done, all.size() - done) : -1;
      if (const int number = errno; count < 0 && number != EINTR)
        detail::fail_system("trace: cannot write " + path, number);
      done += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    }
  }

 private:
  static void append_details(std::string& out, const event& each) {
    out += R"(,"args":{"protocol":")";
    for (const char letter : each.protocol) {
      const auto code = static_cast<unsigned char>(letter);
      if (code >= 0x20 && letter != '"' && letter != '\\') {
        out.push_back(letter);
      } else {
        out.append("\\u00").append({"0123456789abcdef"[code >> 4], "0123456789abcdef"[code & 15]});
      }
    }
    detail::append(out, {R"(","peer":)", each.result.source, R"(,"tag":)", each.result.tag, R"(,"bytes":)",
                         each.result.bytes, R"(,"communicator":)", each.communicator, R"(,"collective":)",
                         each.collective ? "true" : "false", R"(,"outcome":")", to_string(each.result.error), R"("})"});
  }

  std::vector<event> events_;
  std::size_t seen_ = 0;
};

}  // namespace sennit
