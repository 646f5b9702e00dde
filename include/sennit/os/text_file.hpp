// Reads a short file that a user wrote.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/os/descriptor.hpp>
#include <sennit/os/system_error.hpp>

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <string>
#include <string_view>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// Without its byte order mark. `what` begins each error. A pipe is refused, since a second reader would find it empty.
[[nodiscard, gnu::cold, gnu::noinline]] inline std::string read_text_file(phrase what, const std::string& path,
                                                                          std::size_t most) {
  const descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (struct stat facts{}; file && ::fstat(file.get(), &facts) == 0 && S_ISFIFO(facts.st_mode)) {
    fail(errc::invalid_argument, {what, ": ", path, " is a pipe, but must be a file that every rank can read"});
  }
  std::string whole;
  std::array<char, 4096> part{};
  ssize_t count = file ? 1 : -1;
  while (count > 0 && (count = ::read(file.get(), part.data(), part.size())) > 0) {
    whole.append(part.data(), static_cast<std::size_t>(count));
    if (whole.size() > most) fail(errc::invalid_argument, {what, ": ", path, " is longer than ", most, " bytes"});
  }
  if (const int number = errno; count < 0) {
    fail(errc::invalid_argument, {what, ": cannot read ", path, ": ", system_message(number)});
  }
  if (whole.find('\0') != std::string::npos) {
    fail(errc::invalid_argument, {what, ": ", path, " is not plain text. Save it as UTF-8."});
  }
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (whole.starts_with(byte_order_mark)) whole.erase(0, byte_order_mark.size());
  // Text that is copied from a web page has no-break spaces.
  for (std::size_t at = 0; (at = whole.find("\xc2\xa0", at)) != std::string::npos;) whole.replace(at, 2, " ");
  return whole;
}

}  // namespace sennit::detail
SENNIT_COLD_END
