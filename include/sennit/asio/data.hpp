// The data of an asynchronous operation: whatever a communicator takes, or an Asio buffer sequence. It holds no
// reference to the argument, since a lazy completion token starts the operation later.
#pragma once

#include <sennit/iov/data.hpp>

#include <sys/uio.h>
#include <boost/asio/buffer.hpp>

#include <iterator>
#include <type_traits>
#include <vector>

namespace sennit::detail {

template <class Data>
concept buffer_sequence = boost::asio::is_const_buffer_sequence<std::remove_cvref_t<Data>>::value;

class async_data {
 public:
  template <class Data>
  [[nodiscard]] static async_data source(Data& data) {
    if constexpr (buffer_sequence<Data>) {
      return of_buffers(data);
    } else if constexpr (check_sendable<Data>() && check_borrowed<Data>()) {
      return async_data(cursor_of(data));
    }
    return {};
  }

  template <class Data>
  [[nodiscard]] static async_data sink(Data& data) {
    if constexpr (buffer_sequence<Data>) {
      static_assert(boost::asio::is_mutable_buffer_sequence<std::remove_cvref_t<Data>>::value,
                    "sennit: cannot receive into const buffers.");
      return of_buffers(data);
    } else if constexpr (check_receivable<Data>()) {
      return async_data(cursor_of(data));
    }
    return {};
  }

  async_data() = default;

  // Valid while this object is.
  [[nodiscard]] cursor start() const { return list_.empty() ? direct_ : pieces(list_).start(); }

 private:
  explicit async_data(const cursor& direct) noexcept : direct_(direct) {}

  template <class Buffers>
  static async_data of_buffers(const Buffers& buffers) {
    const auto piece = [](boost::asio::const_buffer one) { return iovec{const_cast<void*>(one.data()), one.size()}; };
    auto each = boost::asio::buffer_sequence_begin(buffers);
    const auto last = boost::asio::buffer_sequence_end(buffers);
    async_data made;
    if (each != last && std::next(each) == last) {
      made.direct_ = {piece(*each).iov_base, piece(*each).iov_len};
    } else {
      for (; each != last; ++each) made.list_.push_back(piece(*each));
    }
    return made;
  }

  cursor direct_{nullptr, std::size_t{0}};
  std::vector<iovec> list_;
};

}  // namespace sennit::detail
