// The accesses that a window and a remote_region share. Accesses are not ordered among themselves until one has
// completed or flush() has returned.
#pragma once

#include <sennit/rma/key_holder.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <new>

namespace sennit {
namespace detail {
struct rma_access;
}

class remote_memory {
 public:
  // Returns when `data` may be used again. A short put may still be on its way, and then flush() reports its
  // failure.
  template <class Data>
  status put(Data&& data, remote_target where) {
    if constexpr (detail::flat<Data>) {
      const bytes_view bytes = detail::bytes_of(data);
      const detail::remote_segment* const segment = find(where.to);
      if (segment != nullptr && segment->direct_put(bytes, where.byte_offset)) [[likely]] {
        return {segment->rank, any_tag, bytes.size(), errc::ok};
      }
    }
    return finish("put", verb::put, source<Data>(data), where, nullptr);
  }
  template <class Data>
  status put(Data&& data, remote_target where, const remote_layout& far) {
    return finish("put", verb::put, source<Data>(data), where, &far);
  }

  // Returns when the bytes have landed.
  template <class Data>
  status get(Data&& data, remote_source where) {
    if constexpr (detail::flat<Data> && receivable<Data>) {
      const mutable_bytes bytes = detail::bytes_of(data);
      const detail::remote_segment* const segment = find(where.from);
      if (segment != nullptr && segment->direct_get(bytes, where.byte_offset)) [[likely]] {
        holder_->keep_moving();
        return {segment->rank, any_tag, bytes.size(), errc::ok};
      }
    }
    return finish("get", verb::get, sink<Data>(data), {where.from, where.byte_offset}, nullptr);
  }
  template <class Data>
  status get(Data&& data, remote_source where, const remote_layout& far) {
    return finish("get", verb::get, sink<Data>(data), {where.from, where.byte_offset}, &far);
  }

  // Returns when the data has landed and the signal has been added, in that order.
  template <class Data>
  status put_signal(Data&& data, remote_target where, remote_signal signal, const remote_layout& far = {}) {
    return finish("put_signal", verb::put_signal, source<Data>(data), where, &far, signal);
  }

  // The request of a put completes when its bytes are visible at the target.
  template <class Data>
  request iput(Data&& data, remote_target where, const remote_layout& far = {}) {
    detail::check_borrowed<Data>();
    return start("iput", verb::put, source<Data>(data), where, &far);
  }
  template <class Data>
  request iput_signal(Data&& data, remote_target where, remote_signal signal, const remote_layout& far = {}) {
    detail::check_borrowed<Data>();
    return start("iput_signal", verb::put_signal, source<Data>(data), where, &far, signal);
  }
  template <class Data>
  request iget(Data&& data, remote_source where, const remote_layout& far = {}) {
    return start("iget", verb::get, sink<Data>(data), {where.from, where.byte_offset}, &far);
  }

  // Both work on an aligned 64-bit word and return what it held. Sums wrap.
  std::int64_t fetch_add(std::int64_t addend, remote_target where) {
    return atomic("fetch_add", verb::fetch_add, addend, 0, where);
  }
  std::int64_t compare_swap(std::int64_t expected, std::int64_t desired, remote_target where) {
    return atomic("compare_swap", verb::compare_swap, desired, expected, where);
  }

  // Afterwards every earlier put of this object is visible at its target, and every earlier get has landed. Throws the
  // first failure that no call or request has reported.
  void flush() {
    detail::key_holder& holder = live("flush");
    std::atomic_thread_fence(std::memory_order_seq_cst);
    holder.settled() ? holder.keep_moving() : holder.flush();
  }

  // These return the error instead.
  template <class Data>
  status put(Data&& data, remote_target where, std::nothrow_t /*no_exceptions*/) {
    return caught([&] { return put(std::forward<Data>(data), where); });
  }
  template <class Data>
  status put(Data&& data, remote_target where, const remote_layout& far, std::nothrow_t /*no_exceptions*/) {
    return caught([&] { return put(std::forward<Data>(data), where, far); });
  }
  template <class Data>
  status get(Data&& data, remote_source where, std::nothrow_t /*no_exceptions*/) {
    return caught([&] { return get(std::forward<Data>(data), where); });
  }
  template <class Data>
  status get(Data&& data, remote_source where, const remote_layout& far, std::nothrow_t /*no_exceptions*/) {
    return caught([&] { return get(std::forward<Data>(data), where, far); });
  }
  template <class Data>
  status put_signal(Data&& data, remote_target where, remote_signal signal, std::nothrow_t /*no_exceptions*/) {
    return caught([&] { return put_signal(std::forward<Data>(data), where, signal); });
  }
  template <class Data>
  status put_signal(Data&& data, remote_target where, remote_signal signal, const remote_layout& far,
                    std::nothrow_t /*no_exceptions*/) {
    return caught([&] { return put_signal(std::forward<Data>(data), where, signal, far); });
  }
  status flush(std::nothrow_t /*no_exceptions*/) {
    return caught([&] { return flush(), status{}; });
  }

  // How many bytes the rank has opened.
  [[nodiscard]] std::size_t size_bytes(int rank = INT_MIN) const {
    return live("size_bytes").at("size_bytes", rank).key.bytes;
  }

 protected:
  remote_memory() = default;
  remote_memory(remote_memory&&) noexcept = default;
  remote_memory& operator=(remote_memory&&) noexcept = default;
  ~remote_memory() = default;

  [[nodiscard, gnu::always_inline]] detail::key_holder& live(const char* call) const {
    if (!holder_) [[unlikely]] {
      detail::fail(errc::invalid_state, {call, ": this window or region is empty, or was moved from"});
    }
    return *holder_;
  }

  std::unique_ptr<detail::key_holder> holder_;  // NOLINT(misc-non-private-member-variables-in-classes)

 private:
  friend detail::rma_access;
  using verb = detail::access_verb;

  template <class Data>
  static cursor source(Data& data) noexcept {
    if constexpr (detail::check_sendable<Data>()) return detail::cursor_of(data);
    return {};
  }
  template <class Data>
  static cursor sink(Data& data) noexcept {
    if constexpr (detail::check_receivable<Data>()) return detail::cursor_of(data);
    return {};
  }

  template <class Call>
  static status caught(Call call) {
    try {
      return call();
    } catch (const error& failure) {
      return {.error = failure.code()};
    }
  }

  [[nodiscard, gnu::always_inline]] const detail::remote_segment* find(int rank) const noexcept {
    return holder_ ? holder_->find(rank) : nullptr;
  }

  [[gnu::noinline]] request start(const char* call, verb what, const cursor& data, remote_target where,
                                  const remote_layout* far, remote_signal signal = {}, bool blocking = false) {
    detail::access_order order{.verb = what,
                               .near = data,
                               .far = {far != nullptr ? *far : remote_layout(), where.byte_offset, data.size()},
                               .word_offset = signal.byte_offset,
                               .operand = static_cast<std::uint64_t>(signal.add)};
    return live(call).start(call, where.to, order, blocking && what == verb::put);
  }

  [[gnu::noinline]] status finish(const char* call, verb what, const cursor& data, remote_target where,
                                  const remote_layout* far, remote_signal signal = {}) {
    request handle = start(call, what, data, where, far, signal, true);
    return detail::request_access::wait(handle, call);
  }

  [[gnu::always_inline]] std::int64_t atomic(const char* call, verb what, std::int64_t operand, std::int64_t expected,
                                             remote_target where) {
    const auto unsigned_operand = static_cast<std::uint64_t>(operand);
    const auto unsigned_expected = static_cast<std::uint64_t>(expected);
    const detail::remote_segment* const segment = find(where.to);
    std::int64_t fetched = 0;
    if (segment == nullptr ||
        !segment->direct_atomic(what, where.byte_offset, unsigned_operand, unsigned_expected, fetched)) [[unlikely]] {
      return atomic_slowly(call, what, unsigned_operand, unsigned_expected, where);
    }
    if (segment->owner_sleeps()) [[unlikely]] {
      detail::wake(holder_->engine(), *segment->owner);
    }
    holder_->keep_moving();
    return fetched;
  }

  [[gnu::noinline]] std::int64_t atomic_slowly(const char* call, verb what, std::uint64_t operand,
                                               std::uint64_t expected, remote_target where) {
    std::int64_t fetched = 0;
    detail::access_order order{
        .verb = what, .word_offset = where.byte_offset, .operand = operand, .expected = expected, .fetched = &fetched};
    request handle = live(call).start(call, where.to, order, false);
    detail::request_access::wait(handle, call);
    return fetched;
  }
};

}  // namespace sennit
