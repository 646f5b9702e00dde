// What a failed file operation throws. what() holds the same facts in words.
#pragma once

#include <sennit/base/error.hpp>
#include <sennit/os/system_error.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace sennit {

class file_error : public error {
 public:
  struct facts {
    int number = 0;
    std::uint64_t offset = 0;
    std::size_t bytes_moved = 0;
  };

  file_error(errc code, const std::string& message, const std::string& path, const facts& known)
      : error(code, message), path_(std::make_shared<const std::string>(path)), facts_(known) {}

  [[nodiscard]] const std::string& path() const noexcept { return *path_; }
  // The back end's errno, or 0 if the call was refused before it got there.
  [[nodiscard]] int number() const noexcept { return facts_.number; }
  // The first byte of the file that could not be moved.
  [[nodiscard]] std::uint64_t offset() const noexcept { return facts_.offset; }
  // By this call, before it failed.
  [[nodiscard]] std::size_t bytes_moved() const noexcept { return facts_.bytes_moved; }

 private:
  std::shared_ptr<const std::string> path_;  // shared, since copying an exception must not throw
  facts facts_;
};

namespace detail {

// fail_file(errc::invalid_state, "write", path, {"it is closed"}) says: cannot write 'path': it is closed
[[noreturn, gnu::cold, gnu::noinline]] inline void fail_file(errc code, phrase verb, const std::string& path,
                                                             phrases cause, const file_error::facts& known = {}) {
  throw file_error(code, text({"cannot ", verb, " '", path, "': ", text(cause)}), path, known);
}

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_file_system(phrase verb, const std::string& path, int number) {
  fail_file(errc::io_error, verb, path, {system_message(number)}, {.number = number});
}

}  // namespace detail
}  // namespace sennit
