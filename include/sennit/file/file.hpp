// An open file for scattered transfers. It has no position and caches no data: a call that returns has reached the
// back end. It owns the scratch space of its calls, so it serves one thread at a time.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/file/concept.hpp>
#include <sennit/file/error.hpp>
#include <sennit/file/extent.hpp>
#include <sennit/file/layout.hpp>
#include <sennit/file/mover.hpp>
#include <sennit/file/options.hpp>
#include <sennit/file/posix.hpp>
#include <sennit/file/scratch.hpp>
#include <sennit/file/settings.hpp>
#include <sennit/file/transfer.hpp>
#include <sennit/iov/coalesce.hpp>
#include <sennit/iov/concept.hpp>
#include <sennit/iov/data.hpp>
#include <sennit/os/descriptor.hpp>

#include <fcntl.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

namespace sennit {
namespace detail {
struct file_internals;
}  // namespace detail

// Below about a kilobyte, copying a piece costs less than the kernel's work for one more entry.
using default_file_aggregation = coalesce<1024>;

template <file_backend Backend = posix, aggregation Aggregation = default_file_aggregation>
class file {
 public:
  // `path` is any kind of string, or a std::filesystem::path.
  template <class Path>
    requires std::is_constructible_v<std::string, const Path&>
  file(const Path& path, open_mode mode, const file_options& options = {}, Backend backend = {})
      : file(std::string(path), mode, options, std::move(backend), mode == open_mode::create) {}

  file(file&& other) noexcept
      : path_(std::move(other.path_)),
        mode_(other.mode_),
        options_(other.options_),
        backend_(std::move(other.backend_)),
        scratch_(std::move(other.scratch_)),
        handle_(std::exchange(other.handle_, -1)) {}

  file& operator=(file&& other) noexcept {
    file taken(std::move(other));
    std::swap(path_, taken.path_);
    std::swap(mode_, taken.mode_);
    std::swap(options_, taken.options_);
    std::swap(backend_, taken.backend_);
    std::swap(scratch_, taken.scratch_);
    std::swap(handle_, taken.handle_);
    return *this;
  }

  // Cannot report an error. close() can.
  ~file() {
    if (is_open()) backend_.close(handle_);
  }

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  [[nodiscard]] bool is_open() const noexcept { return handle_ >= 0; }

  // Each returns the bytes moved. A write moves all of them or throws. A read leaves out what lies past the end of the
  // file, and leaves that memory as it was.
  std::size_t write(std::span<const extent> extents) { return transfer(way::write, detail::extent_list(extents)); }
  std::size_t write(std::span<const const_extent> extents) {
    return transfer(way::write, detail::extent_list(extents));
  }
  std::size_t write(std::initializer_list<const_extent> extents) { return write(std::span(extents)); }
  std::size_t read(std::span<const extent> extents) { return transfer(way::read, detail::extent_list(extents)); }
  std::size_t read(std::initializer_list<extent> extents) { return read(std::span(extents)); }

  // `data` is anything that a message can be, and has as many bytes as `places`.
  template <class Data>
  std::size_t write(Data&& data, const file_layout& places) {
    if constexpr (detail::check_sendable<Data>()) return transfer(way::write, detail::cursor_of(data), places);
    return 0;
  }
  template <class Data>
  std::size_t read(Data&& data, const file_layout& places) {
    if constexpr (detail::check_receivable<Data>()) return transfer(way::read, detail::cursor_of(data), places);
    return 0;
  }

  // The same for one run of the file.
  template <class Data>
  std::size_t write_at(Data&& data, std::uint64_t byte_offset) {
    return write(std::forward<Data>(data), run_for(data, byte_offset));
  }
  template <class Data>
  std::size_t read_at(Data&& data, std::uint64_t byte_offset) {
    return read(std::forward<Data>(data), run_for(data, byte_offset));
  }

  // Returns once what was written is on stable storage.
  void sync() {
    require("sync", way::read);
    checked("sync", [&] { return backend_.sync(handle_); });
  }

  [[nodiscard]] std::uint64_t size() const {
    require("find the size of", way::read);
    return static_cast<std::uint64_t>(checked("find the size of", [&] { return backend_.size(handle_); }));
  }

  // Cuts the file, or extends it with zeros.
  void resize(std::uint64_t bytes) {
    require("resize", way::write);
    if (bytes > detail::max_file_offset) {
      detail::fail_file(errc::invalid_argument, "resize", path_, {bytes, " bytes is past 2^63"}, {.offset = bytes});
    }
    checked("resize", [&] { return backend_.resize(handle_, bytes); });
  }

  // A network file system may report a failed write only now. The file is closed even if this throws.
  void close() {
    if (is_open() && backend_.close(std::exchange(handle_, -1)) != 0) detail::fail_file_system("close", path_, errno);
  }

 private:
  using way = detail::file_direction;
  friend detail::file_internals;

  file(std::string path, open_mode mode, const file_options& options, Backend backend, bool empties)
      : path_(std::move(path)),
        mode_(mode),
        options_(options),
        backend_(std::move(backend)),
        scratch_(path_, options_, backend_.max_entries()) {
    if (path_.empty() || path_.find('\0') != std::string::npos) {
      detail::fail_file(errc::invalid_argument, "open", path_.substr(0, path_.find('\0')),
                        {"the path is empty or holds a null character"});
    }
    open(empties);
  }

  void open(bool empties) {
    detail::reserve_standard_descriptors();
    const bool creates = mode_ == open_mode::create;
    const int flags = mode_ == open_mode::read ? O_RDONLY : O_RDWR | (creates ? O_CREAT : 0) | (empties ? O_TRUNC : 0);
    handle_ = checked(creates ? "create" : "open", [&] { return backend_.open(path_, flags); });
  }

  template <class Data>
  static file_layout run_for(Data& data, std::uint64_t byte_offset) {
    if constexpr (sendable<Data&>) return {byte_offset, detail::cursor_of(data).size()};
    return {byte_offset, 0};
  }

  void require(const char* verb, way needed) const {
    if (!is_open()) detail::fail_file(errc::invalid_state, verb, path_, {"it is closed"});
    if (needed == way::write && mode_ == open_mode::read) {
      detail::fail_file(errc::invalid_state, verb, path_, {"it was opened with open_mode::read; use update or create"});
    }
  }

  template <class Call>
  auto patiently(Call call) const {
    return detail::retrying(detail::saturated(options_.busy_timeout), call);
  }

  template <class Call>
  auto checked(const char* verb, Call call) const {
    const auto result = patiently(call);
    if (result < 0) detail::fail_file_system(verb, path_, errno);
    return result;
  }

  detail::file_access access(way direction) {
    require(detail::verb_of(direction), direction);
    const auto call = [](void* erased, way each, std::span<const iovec> entries, std::uint64_t offset) {
      file& self = *static_cast<file*>(erased);
      return self.patiently([&] {
        return each == way::read ? self.backend_.read(self.handle_, entries, offset)
                                 : self.backend_.write(self.handle_, entries, offset);
      });
    };
    const auto plan = [](cursor& data, batch& out) { Aggregation::plan(data, out); };
    return {this, call, plan, path_, scratch_, options_.sort_entries};
  }

  template <class... What>
  std::size_t transfer(way direction, const What&... what) {
    return detail::move_file_data(access(direction), direction, what...);
  }

  std::string path_;
  open_mode mode_;
  detail::file_settings options_;
  [[no_unique_address]] mutable Backend backend_;
  detail::file_scratch scratch_;
  int handle_ = -1;
};

}  // namespace sennit
