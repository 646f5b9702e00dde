// Data with a part for each rank: equal parts of a plain range, or what parts() describes.
#pragma once

#include <sennit/collective/float16.hpp>
#include <sennit/collective/scratch.hpp>
#include <sennit/iov/data.hpp>

#include <cstddef>
#include <span>
#include <type_traits>

namespace sennit {
namespace detail::collective {

// With their size, it tells elements apart whose bits mean different numbers.
enum class encoding : std::uint8_t { other, integer, floating, bfloat };

template <class T>
inline constexpr encoding encoding_of = std::integral<T>                                     ? encoding::integer
                                        : std::floating_point<T> || std::same_as<T, float16> ? encoding::floating
                                        : std::same_as<T, bfloat16>                          ? encoding::bfloat
                                                                                             : encoding::other;

// As the caller gave it, not yet checked.
struct division {
  buffer data;
  std::size_t element_bytes = 1;
  encoding elements = encoding::other;
  bool varying = false;
  std::span<const std::size_t> counts{};
  std::span<const std::size_t> offsets{};
};

template <class Data>
concept typed_device_data = device_data<Data> && requires { typename std::remove_cvref_t<Data>::element_type; };

// The elements of a range, on the host or on a device. Any other object is one element. It keeps its const.
template <class Data>
struct element_in {
  using type = std::remove_reference_t<Data>;
};
template <class Data>
  requires contiguous_range<Data&>
struct element_in<Data> {
  using type = element_of<Data&>;
};
template <typed_device_data Data>
struct element_in<Data> {
  using type = typename std::remove_cvref_t<Data>::element_type;
};

}  // namespace detail::collective

// What parts() returns. `Byte` is const if the memory is.
template <class Byte>
struct basic_parts {
  detail::collective::division how;
};

// Rank r's part is counts[r] elements of `data`, from offsets[r]. Without offsets the parts follow one another.
// It borrows all three.
template <class Range>
  requires sendable<Range> && detail::borrowed<Range> &&
           (detail::contiguous_range<Range&> || detail::collective::typed_device_data<Range>)
[[nodiscard]] auto parts(Range&& data, std::span<const std::size_t> counts,
                         std::span<const std::size_t> offsets = {}) noexcept {
  namespace inner = detail::collective;
  using result = basic_parts<std::conditional_t<detail::is_writable<Range>(), std::byte, const std::byte>>;
  using element = std::remove_cv_t<typename inner::element_in<Range>::type>;
  return result{{inner::buffer_of(data), sizeof(element), inner::encoding_of<element>, true, counts, offsets}};
}

namespace detail::collective {

template <class Data, class Byte>
concept parts_of = std::same_as<std::remove_cvref_t<Data>, basic_parts<Byte>>;

template <class Data>
concept parted = parts_of<Data, std::byte> || parts_of<Data, const std::byte>;

// What a collective does with an argument. One that is not blocking reads it after the call has returned.
enum class use : std::uint8_t { read_now, read_later, write };

// For one rank's part.
template <class Data, use How>
constexpr bool check_part() noexcept {
  constexpr bool fits = one_run<Data> && !parted<Data>;
  static_assert(fits, "sennit: this argument of a collective must be a contiguous range or one object.");
  if constexpr (How == use::write) {
    return check_receivable<Data>() && fits;
  } else if constexpr (How == use::read_later) {
    return check_sendable<Data>() && check_borrowed<Data>() && fits;
  } else {
    return check_sendable<Data>() && fits;
  }
}

// For the parts of all ranks.
template <class Data, use How>
constexpr bool check_parts() noexcept {
  if constexpr (parted<Data>) {
    static_assert(How != use::write || parts_of<Data, std::byte>, "sennit: cannot receive into const data.");
    return How != use::write || parts_of<Data, std::byte>;
  } else {
    return check_part<Data, How>();
  }
}

template <class Data>
[[nodiscard, gnu::always_inline]] inline division division_of(Data& data) noexcept {
  if constexpr (parted<Data>) {
    return data.how;
  } else {
    return {buffer_of(data)};
  }
}

// A list that says where data goes is read while the output is written. Spoils the call if it lies there.
template <class Entry>
[[gnu::noinline]] void protect_list(call& current, std::span<const Entry> list, const buffer& output) noexcept {
  if (!overlap(std::as_bytes(list), output.bytes)) return;
  current.spoil(errc::invalid_argument, {"its counts, offsets or ranks overlap its output. Pass a copy of them."});
}

[[gnu::always_inline]] inline void protect_tables(call& current, const division& how, const buffer& output) noexcept {
  if (!how.varying) return;
  protect_list(current, how.counts, output);
  protect_list(current, how.offsets, output);
}

// The size in the signature of a call whose ranks know only their own counts.
inline constexpr std::uint64_t varying_size = 0xFFFF'FFFF;

// Where each of `count` parts lies. If the division is wrong, the call is spoiled and every part is empty.
class shares {
 public:
  [[gnu::always_inline]] shares(call& current, const division& how, std::size_t count) noexcept
      : how_(how), sums_(current, how.varying && how.offsets.empty() ? count * sizeof(std::size_t) : 0) {
    if (how.varying || count == 0 || how.data.size() % count != 0) [[unlikely]] {
      tabulate(current, count);
    } else {
      each_ = how.data.size() / count;
    }
  }
  shares(call& current, const division& how) noexcept
      : shares(current, how, static_cast<std::size_t>(current.size())) {}

  [[nodiscard, gnu::always_inline]] buffer of(int index) const noexcept {
    const auto at = static_cast<std::size_t>(index);
    if (offsets_ == nullptr) return how_.data.subspan(at * each_, each_);
    const std::size_t count = how_.counts[at];
    return how_.data.subspan(count != 0 ? offsets_[at] * how_.element_bytes : 0, count * how_.element_bytes);
  }

  // The size for the signature of a call in which every rank has the same counts.
  [[nodiscard]] std::uint64_t digest(int count) const noexcept {
    if (!how_.varying) return each_;
    std::uint32_t sum = 0;
    bool equal = true;
    for (int index = 0; index < count; ++index) {
      sum = sum * 16777619 + static_cast<std::uint32_t>(of(index).size());
      equal = equal && of(index).size() == of(0).size();
    }
    return equal ? of(0).size() : sum;
  }

 private:
  [[gnu::noinline]] void tabulate(call& current, std::size_t parts) noexcept {
    if (!how_.varying && how_.data.size() != 0) {
      current.spoil(errc::invalid_argument, {how_.data.size(), " bytes are not ", parts, " equal parts"});
    }
    if (!how_.varying || current.spoiled()) return;
    if (how_.counts.size() != parts || (!how_.offsets.empty() && how_.offsets.size() != parts)) {
      return current.spoil(errc::invalid_argument, {"parts() has ", how_.counts.size(), " counts and ",
                                                    how_.offsets.size(), " offsets, but there are ", parts, " ranks"});
    }
    const std::size_t elements = how_.data.size() / how_.element_bytes;
    for (std::size_t part = 0, offset = 0; part < parts; offset += how_.counts[part++]) {
      const std::size_t count = how_.counts[part];
      how_.offsets.empty() ? sums_.as<std::size_t>()[part] = offset : offset = count != 0 ? how_.offsets[part] : 0;
      if (offset > elements || count > elements - offset) {
        return current.spoil(errc::invalid_argument, {"the part of rank ", part, " is ", count, " elements from ",
                                                      offset, ", but the data has ", elements});
      }
    }
    offsets_ = how_.offsets.empty() ? sums_.as<std::size_t>().data() : how_.offsets.data();
  }

  const division& how_;
  std::size_t each_ = 0;
  const std::size_t* offsets_ = nullptr;
  scratch sums_;
};

}  // namespace detail::collective
}  // namespace sennit
