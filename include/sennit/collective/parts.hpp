// Data with a part for each rank: equal parts of a plain range, or what parts() describes.
#pragma once

#include <sennit/collective/scratch.hpp>
#include <sennit/iov/data.hpp>

#include <sys/uio.h>

#include <cstddef>
#include <span>
#include <type_traits>

namespace sennit {
namespace detail::collective {

// As the caller gave it, not yet checked.
struct division {
  mutable_bytes bytes;
  std::size_t element_bytes = 1;
  bool varying = false;
  std::span<const std::size_t> counts{};
  std::span<const std::size_t> offsets{};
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
  requires sendable<Range> && detail::contiguous_range<Range&> && detail::borrowed<Range>
[[nodiscard]] auto parts(Range&& data, std::span<const std::size_t> counts,
                         std::span<const std::size_t> offsets = {}) noexcept {
  using result = basic_parts<std::conditional_t<detail::is_writable<Range>(), std::byte, const std::byte>>;
  return result{{detail::bytes_of(data), sizeof(detail::element_of<Range&>), true, counts, offsets}};
}

namespace detail::collective {

template <class Data, class Byte>
concept parts_of = std::same_as<std::remove_cvref_t<Data>, basic_parts<Byte>>;

template <class Data>
concept parted = parts_of<Data, std::byte> || parts_of<Data, const std::byte>;

// For one rank's part. `Written` says whether the collective stores there.
template <class Data, bool Written>
constexpr bool check_part() noexcept {
  static_assert(!layout<Data> && !parted<Data>,
                "sennit: this argument of a collective must be a contiguous range or one object.");
  if constexpr (Written) {
    return check_receivable<Data>() && !layout<Data> && !parted<Data>;
  } else {
    return check_sendable<Data>() && !layout<Data> && !parted<Data>;
  }
}

// For the parts of all ranks.
template <class Data, bool Written>
constexpr bool check_parts() noexcept {
  if constexpr (parted<Data>) {
    static_assert(!Written || parts_of<Data, std::byte>, "sennit: cannot receive into const data.");
    return !Written || parts_of<Data, std::byte>;
  } else {
    return check_part<Data, Written>();
  }
}

template <class Data>
[[nodiscard]] division division_of(Data& data) noexcept {
  if constexpr (parted<Data>) {
    return data.how;
  } else {
    return {bytes_of(data)};
  }
}

// Where each rank's part lies. If the division is wrong, the call is spoiled and every part is empty.
class shares {
 public:
  [[gnu::noinline]] shares(call& current, const division& how)
      : table_(current, how.varying ? static_cast<std::size_t>(current.size()) * sizeof(iovec) : 0) {
    const auto ranks = static_cast<std::size_t>(current.size());
    if (how.varying) {
      if (!current.spoiled()) tabulate(current, how, ranks);
    } else if (how.bytes.size() % ranks != 0) {
      current.spoil(errc::invalid_argument, {how.bytes.size(), " bytes are not ", ranks, " equal parts"});
    } else {
      first_ = how.bytes.data();
      each_ = how.bytes.size() / ranks;
    }
  }

  [[nodiscard]] mutable_bytes of(int rank) const noexcept {
    if (entries_ == nullptr) return run(rank, rank + 1);
    return {static_cast<std::byte*>(entries_[rank].iov_base), entries_[rank].iov_len};
  }
  // Of equal parts only.
  [[nodiscard]] mutable_bytes run(int first, int last) const noexcept {
    return {first_ + static_cast<std::size_t>(first) * each_, static_cast<std::size_t>(last - first) * each_};
  }

 private:
  void tabulate(call& current, const division& how, std::size_t ranks) {
    if (how.counts.size() != ranks || (!how.offsets.empty() && how.offsets.size() != ranks)) {
      return current.spoil(errc::invalid_argument, {"parts() has ", how.counts.size(), " counts and ",
                                                    how.offsets.size(), " offsets, but there are ", ranks, " ranks"});
    }
    auto* const entries = reinterpret_cast<iovec*>(table_.all().data());
    const std::size_t elements = how.bytes.size() / how.element_bytes;
    for (std::size_t rank = 0, offset = 0; rank < ranks; offset += how.counts[rank++]) {
      const std::size_t count = how.counts[rank];
      if (!how.offsets.empty()) offset = count != 0 ? how.offsets[rank] : 0;
      if (offset > elements || count > elements - offset) {
        return current.spoil(errc::invalid_argument, {"the part of rank ", rank, " is ", count, " elements from ",
                                                      offset, ", but the data has ", elements});
      }
      entries[rank] = {how.bytes.data() + offset * how.element_bytes, count * how.element_bytes};
    }
    entries_ = entries;
  }

  std::byte* first_ = nullptr;
  std::size_t each_ = 0;
  const iovec* entries_ = nullptr;
  scratch table_;
};

}  // namespace detail::collective
}  // namespace sennit
