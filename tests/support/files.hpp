// For tests of file I/O: a temporary file, and a back end that misbehaves to order.
#pragma once

#include <sennit/file/posix.hpp>
#include <sennit/os/descriptor.hpp>

#include "support/expect.hpp"
#include "support/scattered.hpp"

#include <cerrno>
#include <cstdlib>
#include <string>
#include <vector>

namespace sennit::test {

// Its contents are read and written with plain system calls, as a check on the library.
class temporary_file {
 public:
  temporary_file() {
    const char* folder = std::getenv("TMPDIR");
    path_ = std::string(folder != nullptr && *folder == '/' ? folder : "/tmp") + "/sennit-test-XXXXXX";
    file_.reset(::mkstemp(path_.data()));
    EXPECT(file_);
  }
  temporary_file(const temporary_file&) = delete;
  temporary_file& operator=(const temporary_file&) = delete;
  ~temporary_file() { ::unlink(path_.c_str()); }

  [[nodiscard]] const std::string& path() const noexcept { return path_; }

  [[nodiscard]] std::vector<std::byte> contents() const {
    std::vector<std::byte> bytes(static_cast<std::size_t>(::lseek(file_.get(), 0, SEEK_END)));
    EXPECT_EQ(::pread(file_.get(), bytes.data(), bytes.size(), 0), bytes.size());
    return bytes;
  }

  void fill(const std::vector<std::byte>& bytes) const {
    EXPECT_EQ(::pwrite(file_.get(), bytes.data(), bytes.size(), 0), bytes.size());
    EXPECT_EQ(::ftruncate(file_.get(), static_cast<off_t>(bytes.size())), 0);
  }

 private:
  std::string path_;
  detail::descriptor file_;
};

struct file_script {
  std::size_t max_entries = 1024;
  bool unreliable = false;  // at random: short transfers, EINTR and EAGAIN
  dice random{0};
  std::size_t fail_from = SIZE_MAX;  // counting calls from 0, these fail with `number`
  std::size_t fail_count = 1;
  int number = EIO;  // 0 makes them return 0

  std::size_t calls = 0;
  std::size_t moved = 0;
  std::vector<iovec> last_entries{};
};

struct scripted_backend : posix {
  scripted_backend(file_script& to_follow) noexcept : script(&to_follow) {}

  [[nodiscard]] std::size_t max_entries() const noexcept { return script->max_entries; }
  std::int64_t read(int handle, std::span<const iovec> entries, std::uint64_t offset) {
    return transfer(posix::read, handle, entries, offset);
  }
  std::int64_t write(int handle, std::span<const iovec> entries, std::uint64_t offset) {
    return transfer(posix::write, handle, entries, offset);
  }

  std::int64_t transfer(decltype(&posix::read) call, int handle, std::span<const iovec> given, std::uint64_t offset) {
    EXPECT(!given.empty() && given.size() <= script->max_entries);
    const std::size_t index = script->calls++;
    if (index >= script->fail_from && index - script->fail_from < script->fail_count) {
      errno = script->number;
      return script->number == 0 ? 0 : -1;
    }
    std::vector<iovec>& entries = script->last_entries;
    entries.assign(given.begin(), given.end());
    if (script->unreliable && script->random.one_in(8)) {
      errno = script->random.one_in(16) ? EAGAIN : EINTR;
      return -1;
    }
    if (script->unreliable && script->random.one_in(2)) {
      entries.resize(1 + script->random.upto(entries.size() - 1));
      entries.back().iov_len = 1 + script->random.upto(entries.back().iov_len - 1);
    }
    const std::int64_t result = call(handle, entries, offset);
    if (result > 0) script->moved += static_cast<std::size_t>(result);
    return result;
  }

  file_script* script;
};

}  // namespace sennit::test
