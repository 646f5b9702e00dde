// A cereal archive for bytes that came from a peer. cereal's own archives trust their input; this one does not.
//
// Before cereal allocates for a length or a pointer, the memory is charged to a budget. Nesting is bounded, also along
// shared pointers to earlier objects, so destroying the result cannot overflow the stack either. A shared pointer can
// neither change its object's type nor close a cycle.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/base/error.hpp>
#include <sennit/iov/element.hpp>

#include <cereal/cereal.hpp>
#include <cereal/types/memory.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <type_traits>
#include <typeinfo>
#include <unordered_map>
#include <utility>
#include <vector>

namespace sennit::detail {

class archive_reader : public cereal::InputArchive<archive_reader, cereal::AllowEmptyClassElision> {
 public:
  // About what a node of a list, tree or hash table, or a shared object's counter, costs beyond its element.
  static constexpr std::size_t node_bytes = 64;

  archive_reader(bytes_view bytes, std::size_t max_bytes, std::size_t max_depth)
      : InputArchive(this), rest_(bytes), least_left_(bytes.size()), max_bytes_(max_bytes), max_depth_(max_depth) {}

  [[noreturn, gnu::cold]] static void refuse(const char* why) {
    fail(errc::corrupted, {"a serialized value is malformed, or of another type: ", why});
  }

  void read(void* data, std::size_t bytes) {
    if (bytes > rest_.size()) refuse("it ends too soon");
    if (bytes != 0) std::memcpy(data, rest_.data(), bytes);
    rest_ = rest_.subspan(bytes);
  }

  // Of the container that was entered last.
  [[nodiscard]] std::uint64_t read_length() {
    std::uint64_t count = 0;
    read(&count, sizeof count);
    if (count > rest_.size()) refuse("a length is greater than what follows it");
    least_left_ = std::min<std::size_t>(least_left_, rest_.size() - count);
    charge(count, element_bytes_);
    return count;
  }

  // All that may be left is the writer's padding.
  void finish() const {
    if (!rest_.empty() && least_left_ != 0) refuse("bytes are left over");
  }

  // Both surround each object that has parts.
  void enter(std::size_t element_bytes) {
    element_bytes_ = element_bytes;
    reach(++depth_);
  }
  void leave() noexcept { --depth_; }

  // Before a pointer, whose first field tells whether an object follows.
  void expect_unique(std::size_t object_bytes) {
    if (peek<std::uint8_t>() != 0) charge(1, object_bytes);
  }
  void expect_shared(const std::type_info& type, std::size_t object_bytes) {
    expected_ = &type;
    if ((peek<std::uint32_t>() & cereal::detail::msb_32bit) != 0) charge(1, object_bytes + 3 * node_bytes);
  }
  void expect_weak(bool weak) noexcept { weak_ = weak; }
  void end_shared() noexcept {
    if (unfinished_.empty() || unfinished_.back()->depth != depth_) return;
    shared_object& done = *unfinished_.back();
    unfinished_.pop_back();
    done.height = deepest_ - depth_;
    done.finished = true;
    deepest_ = std::max(deepest_, done.deepest_before);
  }

  // cereal calls these two, which hide its own.
  void registerSharedPointer(std::uint32_t id, std::shared_ptr<void> object) {
    const auto [made, is_new] = shared_.try_emplace(id & ~cereal::detail::msb_32bit);
    if (!is_new) refuse("two objects have one number");
    made->second = {std::move(object), expected_, depth_, std::exchange(deepest_, depth_)};
    unfinished_.push_back(&made->second);
  }
  [[nodiscard]] std::shared_ptr<void> getSharedPointer(std::uint32_t id) {
    if (id == 0) return nullptr;
    const auto found = shared_.find(id);
    if (found == shared_.end() || *found->second.type != *expected_) refuse("a pointer leads to no object of its type");
    if (!weak_ && !found->second.finished) refuse("shared pointers form a cycle");
    if (!weak_) reach(depth_ + found->second.height);
    return found->second.object;
  }

 private:
  struct shared_object {
    std::shared_ptr<void> object;
    const std::type_info* type = nullptr;
    std::size_t depth = 0;
    std::size_t deepest_before = 0;
    std::size_t height = 0;  // how far its parts nest below it
    bool finished = false;
  };

  template <class Number>
  [[nodiscard]] Number peek() const noexcept {
    Number value = 0;
    if (rest_.size() >= sizeof value) std::memcpy(&value, rest_.data(), sizeof value);
    return value;
  }

  void charge(std::size_t count, std::size_t each) {
    if (count > (max_bytes_ - charged_) / each)
      fail(errc::limit_exceeded, {"a serialized value needs more memory than max_bytes, which is ", max_bytes_});
    charged_ += count * each;
  }

  void reach(std::size_t depth) {
    if (depth > max_depth_)
      fail(errc::limit_exceeded, {"a serialized value nests deeper than max_depth, which is ", max_depth_});
    deepest_ = std::max(deepest_, depth);
  }

  bytes_view rest_;
  std::size_t least_left_;
  std::size_t max_bytes_;
  std::size_t max_depth_;
  std::size_t charged_ = 0;
  std::size_t depth_ = 0;
  std::size_t deepest_ = 0;  // within the innermost shared object
  std::size_t element_bytes_ = 1;
  const std::type_info* expected_ = nullptr;
  bool weak_ = false;
  std::unordered_map<std::uint32_t, shared_object> shared_;
  std::vector<shared_object*> unfinished_;
};

// cereal finds the rest through their first argument.

template <class Number>
  requires std::is_arithmetic_v<Number>
void CEREAL_LOAD_FUNCTION_NAME(archive_reader& in, Number& number) {
  if constexpr (std::is_same_v<Number, bool>) {
    std::uint8_t byte = 0;
    in.read(&byte, 1);
    if (byte > 1) archive_reader::refuse("a bool is neither true nor false");
    number = byte != 0;
  } else {
    in.read(&number, sizeof number);
  }
}
template <class T>
void CEREAL_LOAD_FUNCTION_NAME(archive_reader& in, cereal::NameValuePair<T>& named) {
  in(named.value);
}
template <class T>
void CEREAL_LOAD_FUNCTION_NAME(archive_reader& in, cereal::SizeTag<T>& length) {
  length.size = static_cast<std::remove_reference_t<T>>(in.read_length());
}
template <class T>
void CEREAL_LOAD_FUNCTION_NAME(archive_reader& in, cereal::BinaryData<T>& block) {
  using element = std::remove_all_extents_t<std::remove_pointer_t<std::remove_cvref_t<T>>>;
  if constexpr (std::is_same_v<element, bool>) {
    for (bool& each : std::span(static_cast<bool*>(block.data), block.size)) in(each);
  } else {
    in.read(block.data, block.size);
  }
}

template <class T>
inline constexpr bool has_parts = std::is_class_v<T>;
template <class T>
inline constexpr bool has_parts<cereal::NameValuePair<T>> = false;
template <class T>
inline constexpr bool has_parts<cereal::SizeTag<T>> = false;
template <class T>
inline constexpr bool has_parts<cereal::BinaryData<T>> = false;

// What each unit of a length costs, where a T reads one. Of a user's own container nothing may be known.
template <class T>
[[nodiscard]] constexpr std::size_t element_cost() noexcept {
  if constexpr (requires { sizeof(typename T::value_type); }) {
    const bool has_nodes = std::ranges::range<T> && !std::ranges::random_access_range<T>;
    return sizeof(typename T::value_type) + (has_nodes ? archive_reader::node_bytes : 0);
  }
  return 1;
}

template <class T>
void prologue(archive_reader& in, const T& /*next*/) {
  if constexpr (has_parts<T>) in.enter(element_cost<T>());
  if constexpr (requires { typename T::weak_type; }) in.expect_weak(false);
  if constexpr (requires(const T& pointer) { pointer.expired(); }) in.expect_weak(true);
}
template <class T>
void epilogue(archive_reader& in, const T& /*done*/) noexcept {
  if constexpr (has_parts<T>) in.leave();
}

// What is deferred would load after its owner counts as whole, out of reach of the checks on depth and cycles.
template <class T>
void prologue(archive_reader& /*in*/, const cereal::DeferredData<T>& /*next*/) {
  static_assert(!std::is_same_v<T, T>, "sennit: a serialized value cannot use cereal::defer.");
}

template <class T, class Deleter>
void prologue(archive_reader& in, const cereal::memory_detail::PtrWrapper<std::unique_ptr<T, Deleter>&>& /*next*/) {
  in.expect_unique(sizeof(T) + archive_reader::node_bytes / 4);
}
template <class T, class Deleter>
void epilogue(archive_reader& /*in*/,
              const cereal::memory_detail::PtrWrapper<std::unique_ptr<T, Deleter>&>& /*done*/) noexcept {}

template <class T>
void prologue(archive_reader& in, const cereal::memory_detail::PtrWrapper<std::shared_ptr<T>&>& /*next*/) {
  in.expect_shared(typeid(T), sizeof(T));
}
template <class T>
void epilogue(archive_reader& in, const cereal::memory_detail::PtrWrapper<std::shared_ptr<T>&>& /*done*/) noexcept {
  in.end_shared();
}

}  // namespace sennit::detail
