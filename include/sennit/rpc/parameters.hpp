// A call's arguments at its server. Each parameter has a slot, which takes its value from the head or gives the memory
// that the body lands in. Every length comes from the peer, and is checked before anything is allocated for it.
#pragma once

#include <sennit/rpc/arguments.hpp>
#include <sennit/rpc/incoming_call.hpp>

#include <array>
#include <bit>
#include <optional>
#include <tuple>
#include <utility>

namespace sennit::detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_arguments() {
  fail(errc::corrupted, {"its arguments are malformed"});
}

// A slot has `fits(bytes)`, then `assign(bytes)` or `reserve(call, bytes)`, and `take(call)` once.
template <class T>
class slot;

template <plain_element T>
class slot<T> {
 public:
  [[nodiscard]] static bool fits(std::size_t bytes) noexcept { return bytes == sizeof(T); }
  void assign(bytes_view bytes) noexcept { std::memcpy(bytes_.data(), bytes.data(), sizeof(T)); }
  [[nodiscard]] mutable_bytes reserve(const incoming_call& /*call*/, std::size_t /*bytes*/) noexcept { return bytes_; }
  [[nodiscard]] decltype(auto) take(const incoming_call& /*call*/) noexcept {
    if constexpr (small_plain<T> || alignof(T) > alignment) {
      return std::bit_cast<T>(bytes_);
    } else {
      return std::move(*std::launder(reinterpret_cast<T*>(bytes_.data())));
    }
  }

 private:
  static constexpr std::size_t alignment = std::min(alignof(T), alignof(std::max_align_t));
  alignas(alignment) std::array<std::byte, sizeof(T)> bytes_;
};

template <plain_container T>
class slot<T> {
 public:
  [[nodiscard]] static bool fits(std::size_t bytes) noexcept { return bytes % sizeof(value_of<T>) == 0; }
  void assign(bytes_view bytes) { copy_small(resize(bytes.size()).data(), bytes.data(), bytes.size()); }
  [[nodiscard]] mutable_bytes reserve(const incoming_call& /*call*/, std::size_t bytes) { return resize(bytes); }
  [[nodiscard]] T&& take(const incoming_call& /*call*/) noexcept { return std::move(value_); }

 private:
  mutable_bytes resize(std::size_t bytes) {
    value_.resize(bytes / sizeof(value_of<T>));
    return bytes_of(value_);
  }

  T value_;
};

// Bytes that stay in the library's memory.
class buffer_slot {
 public:
  void assign(bytes_view bytes) noexcept { bytes_ = bytes; }
  [[nodiscard]] mutable_bytes reserve(const incoming_call& call, std::size_t bytes) {
    own_ = pooled_bytes(call.engine(), bytes);
    bytes_ = own_.bytes();
    return own_.bytes();
  }

 protected:
  [[nodiscard]] bytes_view bytes() const noexcept { return bytes_; }

 private:
  bytes_view bytes_;
  pooled_bytes own_;
};

template <plain_view T>
class slot<T> : public buffer_slot {
  static_assert(alignof(value_of<T>) <= range_alignment,
                "sennit: a view's elements may be aligned to 8 bytes at most. Take a std::vector.");

 public:
  [[nodiscard]] static bool fits(std::size_t bytes) noexcept { return bytes % sizeof(value_of<T>) == 0; }
  [[nodiscard]] T take(const incoming_call& /*call*/) const noexcept {
    return T(reinterpret_cast<const value_of<T>*>(bytes().data()), bytes().size() / sizeof(value_of<T>));
  }
};

template <needs_serializer T>
class slot<T> : public buffer_slot {
 public:
  [[nodiscard]] static bool fits(std::size_t /*bytes*/) noexcept { return true; }
  [[nodiscard]] T take(const incoming_call& call) const {
    T value{};
    serializer<T>::load(bytes(), value, call.limits().max_bytes, call.limits().max_depth);
    return value;
  }
};

// The last parameter of a procedure whose server names the memory: `Room` is a range of that parameter's elements.
template <class Room>
class placed_slot {
 public:
  [[nodiscard]] static bool fits(std::size_t bytes) noexcept { return bytes % sizeof(value_of<Room>) == 0; }
  void place(Room&& room, std::size_t bytes) {
    if (bytes_of(room_.emplace(std::move(room))).size() != bytes)
      fail(errc::remote_error, {"that rank named memory of another length than the ", bytes, " bytes of its argument"});
  }
  void assign(bytes_view bytes) noexcept { copy_small(bytes_of(*room_).data(), bytes.data(), bytes.size()); }
  [[nodiscard]] mutable_bytes reserve(const incoming_call& /*call*/, std::size_t /*bytes*/) { return bytes_of(*room_); }
  [[nodiscard]] Room&& take(const incoming_call& /*call*/) noexcept { return std::move(*room_); }

 private:
  std::optional<Room> room_;
};

// A head whose fixed part has been checked against the signature.
template <class... Parameters>
class call_reader {
  using layout = call_layout<Parameters...>;

 public:
  [[gnu::always_inline]] explicit call_reader(bytes_view head) : head_(head) {
    constexpr std::size_t fixed_end = call_head_bytes + layout::fixed_bytes;
    if (head.size() < fixed_end) refuse_arguments();
    std::size_t at = call_head_bytes;
    std::size_t end = fixed_end;
    std::size_t index = 0;
    [[maybe_unused]] const auto measure = [&]<class Parameter>() __attribute__((always_inline)) {
      if constexpr (small_plain<Parameter>) {
        places_[index] = {at, sizeof(Parameter)};
      } else {
        const std::size_t bytes = load_little<std::uint64_t>(head.data() + at);
        if (bytes > max_message_bytes || !slot<Parameter>::fits(bytes)) refuse_arguments();
        places_[index] = {round_up(end, range_alignment), bytes};
        end = places_[index].offset + bytes;
        range_bytes_ += bytes;
      }
      at += fixed_bytes_of<Parameter>;
      ++index;
    };
    (measure.template operator()<Parameters>(), ...);
    if (head.size() != (has_body() ? fixed_end : end)) refuse_arguments();
  }

  [[nodiscard]] bool has_body() const noexcept { return range_bytes_ > inline_bytes; }
  [[nodiscard]] std::size_t range_bytes() const noexcept { return range_bytes_; }
  [[nodiscard]] std::size_t length(std::size_t index) const noexcept { return places_[index].bytes; }
  // For a small plain argument, and for any if there is no body.
  [[nodiscard]] bytes_view bytes(std::size_t index) const noexcept {
    return head_.subspan(places_[index].offset, places_[index].bytes);
  }

 private:
  struct place {
    std::size_t offset;
    std::size_t bytes;
  };

  bytes_view head_;
  std::array<place, sizeof...(Parameters)> places_{};
  std::size_t range_bytes_ = 0;
};

}  // namespace sennit::detail
