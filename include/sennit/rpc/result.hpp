// Where a caller wants its result, with the type erased.
#pragma once

#include <sennit/base/error.hpp>
#include <sennit/rpc/procedure.hpp>
#include <sennit/rpc/values.hpp>

#include <utility>

namespace sennit {
namespace detail {

class result_sink {
 public:
  // Drops the result.
  result_sink() = default;

  // `place` is a Result, or for a sequence any container or range of its elements.
  template <class Result, class Place>
  [[nodiscard, gnu::always_inline]] static result_sink of(Place& place) noexcept {
    result_sink made;
    made.target_ = const_cast<std::remove_const_t<Place>*>(__builtin_addressof(place));
    if constexpr (plain_sequence<Result>) {
      static_assert(range_of<Place, value_of<Result>> && is_writable<Place&>(),
                    "sennit: into() needs a writable range of the result's elements.");
      made.unit_ = sizeof(value_of<Result>);
      if constexpr (plain_container<Place>) {
        made.resize_ = [](void* target, std::size_t count) {
          static_cast<Place*>(target)->resize(count);
          return bytes_of(*static_cast<Place*>(target));
        };
      } else {
        made.room_ = bytes_of(place);
      }
    } else {
      static_assert(std::same_as<Place, Result>, "sennit: into() needs a variable of the result's type.");
      if constexpr (plain_element<Result>) {
        made.room_ = {static_cast<std::byte*>(made.target_), sizeof place};
      } else {
        made.decode_ = [](void* target, bytes_view bytes, const rpc_options& limits) {
          serializer<Result>::load(bytes, *static_cast<Result*>(target), limits.max_bytes, limits.max_depth);
        };
      }
    }
    return made;
  }

  [[nodiscard]] bool drops() const noexcept { return target_ == nullptr; }
  // Whether the bytes land in a buffer of the library's, and then need decode().
  [[nodiscard]] bool decodes() const noexcept { return decode_ != nullptr; }

  // Why a result of that length cannot be stored, or errc::ok.
  [[nodiscard, gnu::always_inline]] errc check(std::size_t bytes, const rpc_options& limits) const noexcept {
    if (drops()) return errc::ok;
    if (decodes()) return bytes <= limits.max_bytes ? errc::ok : errc::limit_exceeded;
    if (unit_ == 0) return bytes == room_.size() ? errc::ok : errc::corrupted;
    if (bytes % unit_ != 0) return errc::corrupted;
    if (resize_ != nullptr) return bytes <= limits.max_bytes ? errc::ok : errc::limit_exceeded;
    return bytes <= room_.size() ? errc::ok : errc::truncated;
  }

  // The rest needs check().
  [[nodiscard]] mutable_bytes room_for(std::size_t bytes) const {
    return resize_ != nullptr ? resize_(target_, bytes / unit_) : room_.first(bytes);
  }
  [[gnu::always_inline]] void store(bytes_view bytes, const rpc_options& limits) const {
    if (decodes()) {
      decode_(target_, bytes, limits);
    } else if (!drops()) {
      copy_small(room_for(bytes.size()).data(), bytes.data(), bytes.size());
    }
  }

 private:
  void* target_ = nullptr;
  mutable_bytes room_;
  std::size_t unit_ = 0;  // of a sequence
  mutable_bytes (*resize_)(void* target, std::size_t count) = nullptr;
  void (*decode_)(void* target, bytes_view bytes, const rpc_options& limits) = nullptr;
};

// `Place` is a reference, or a view.
template <class Place>
struct result_place {
  Place place;
};

}  // namespace detail

// Names the memory for a call's result. A container is resized; a span or an array must be long enough.
template <class Place>
[[nodiscard]] detail::result_place<Place> into(Place&& place) noexcept {
  static_assert(detail::borrowed<Place>, "sennit: into() a temporary would lose the result. Keep it in a variable.");
  return {std::forward<Place>(place)};
}

}  // namespace sennit
