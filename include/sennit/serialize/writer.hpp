// A cereal archive that appends to a string. Numbers are in the host's byte order, like all payload.
//
// No length in the result is greater than the number of bytes after it, which lets the reader refuse a false one before
// it allocates. Only elements that write nothing could break that, and padding at the end makes up for them.
#pragma once

#include <cereal/cereal.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

namespace sennit::detail {

class archive_writer : public cereal::OutputArchive<archive_writer, cereal::AllowEmptyClassElision> {
 public:
  archive_writer() : OutputArchive(this) {}

  void write(const void* data, std::size_t bytes) {
    if (bytes != 0) bytes_.append(static_cast<const char*>(data), bytes);
  }
  void write_length(std::uint64_t count) {
    write(&count, sizeof count);
    least_bytes_ = std::max<std::size_t>(least_bytes_, bytes_.size() + count);
  }

  [[nodiscard]] std::string finish() {
    bytes_.resize(std::max(bytes_.size(), least_bytes_));
    return std::move(bytes_);
  }

 private:
  std::string bytes_;
  std::size_t least_bytes_ = 0;
};

// cereal finds these through their first argument.

template <class Number>
  requires std::is_arithmetic_v<Number>
void CEREAL_SAVE_FUNCTION_NAME(archive_writer& out, const Number& number) {
  out.write(&number, sizeof number);
}
template <class T>
void CEREAL_SAVE_FUNCTION_NAME(archive_writer& out, const cereal::NameValuePair<T>& named) {
  out(named.value);
}
template <class T>
void CEREAL_SAVE_FUNCTION_NAME(archive_writer& out, const cereal::SizeTag<T>& length) {
  out.write_length(length.size);
}
template <class T>
void CEREAL_SAVE_FUNCTION_NAME(archive_writer& out, const cereal::BinaryData<T>& block) {
  out.write(block.data, block.size);
}

}  // namespace sennit::detail
