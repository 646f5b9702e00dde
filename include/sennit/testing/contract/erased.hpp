// A transport behind virtual calls, so that the contract checks compile once however many transports they meet.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/testing/contract/tally.hpp>
#include <sennit/transport/concept.hpp>

#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace sennit::detail::contract {

// A call that belongs to a concept which the transport does not model does nothing.
class erased_transport {
 public:
  erased_transport() = default;
  erased_transport(const erased_transport&) = delete;
  erased_transport& operator=(const erased_transport&) = delete;
  virtual ~erased_transport() = default;

  virtual std::string describe() = 0;
  virtual std::string refusal(const peer_card& card) = 0;
  virtual void connect(int peer, const peer_card& card) = 0;
  virtual const limits& limits_to(int peer) = 0;
  virtual post try_send(int peer, bytes_view frame, int& fills) = 0;
  virtual post try_gather(int peer, transfer_token token, const std::function<void(batch&)>& build) = 0;
  virtual bool poll(tally& sink) = 0;
  virtual bool service(tally& sink) = 0;
  virtual duration arm() = 0;
  virtual int wait_fd() = 0;
  virtual bool flushed() = 0;
  virtual void flush() = 0;
  virtual void abort(int peer) = 0;
  virtual void watch(int peer) = 0;
  virtual bytes_view peek(int peer) = 0;
  virtual void consume(int peer, bytes_view frame) = 0;
  virtual bool expose(int peer, mutable_bytes memory, access_rights rights, region& own) = 0;
  virtual void conceal(int peer, region& own, bool early) = 0;
  virtual post move(bool put, int peer, mutable_bytes near, region& own, const remote_key& far, std::uint64_t offset,
                    transfer_token token) = 0;
  virtual std::byte* map(int peer, const remote_key& far, std::size_t bytes) = 0;
  virtual std::string report(int peer) = 0;
  virtual instant now() = 0;
  virtual void sleep_until(instant deadline, const std::function<std::string()>& explain) = 0;
};

template <transport T>
class erased final : public erased_transport {
 public:
  explicit erased(const transport_setup& setup) : inner_(setup) {}

  std::string describe() override { return inner_.describe(); }
  std::string refusal([[maybe_unused]] const peer_card& card) override {
    if constexpr (selective_transport<T>) return inner_.refusal(card);
    return {};
  }
  void connect(int peer, const peer_card& card) override { inner_.connect(peer, card); }
  const limits& limits_to(int peer) override { return inner_.limits_to(peer); }
  post try_send(int peer, bytes_view frame, int& fills) override {
    return inner_.try_send(peer, frame.size(), [&](std::byte* place) {
      ++fills;
      std::memcpy(place, frame.data(), frame.size());
    });
  }
  post try_gather([[maybe_unused]] int peer, [[maybe_unused]] transfer_token token,
                  [[maybe_unused]] const std::function<void(batch&)>& build) override {
    if constexpr (gathering_transport<T>) return inner_.try_gather(peer, token, [&](batch& frame) { build(frame); });
    return post::failed;
  }
  bool poll(tally& sink) override { return inner_.poll(sink); }
  bool service([[maybe_unused]] tally& sink) override {
    if constexpr (serviced_transport<T>) return inner_.service(sink);
    return false;
  }
  duration arm() override { return inner_.arm(); }
  int wait_fd() override { return inner_.wait_fd(); }
  bool flushed() override { return inner_.flushed(); }
  void flush() override {
    if constexpr (bundling_transport<T>) inner_.flush();
  }
  void abort(int peer) override { inner_.abort(peer); }
  void watch([[maybe_unused]] int peer) override {
    if constexpr (watching_transport<T>) inner_.watch(peer);
  }
  bytes_view peek([[maybe_unused]] int peer) override {
    if constexpr (peeking_transport<T>) return inner_.peek(peer);
    return {};
  }
  void consume([[maybe_unused]] int peer, [[maybe_unused]] bytes_view frame) override {
    if constexpr (peeking_transport<T>) inner_.consume(peer, frame);
  }
  bool expose([[maybe_unused]] int peer, [[maybe_unused]] mutable_bytes memory, [[maybe_unused]] access_rights rights,
              [[maybe_unused]] region& own) override {
    if constexpr (rma_transport<T>) return inner_.expose(peer, memory, rights, own);
    return false;
  }
  void conceal([[maybe_unused]] int peer, [[maybe_unused]] region& own, [[maybe_unused]] bool early) override {
    if constexpr (rma_transport<T>) inner_.conceal(peer, own, early);
  }
  post move([[maybe_unused]] bool put, [[maybe_unused]] int peer, [[maybe_unused]] mutable_bytes near,
            [[maybe_unused]] region& own, [[maybe_unused]] const remote_key& far, [[maybe_unused]] std::uint64_t offset,
            [[maybe_unused]] transfer_token token) override {
    if constexpr (rma_transport<T>) {
      return put ? inner_.put(peer, near, own, far, offset, token) : inner_.get(peer, near, own, far, offset, token);
    }
    return post::failed;
  }
  std::byte* map([[maybe_unused]] int peer, [[maybe_unused]] const remote_key& far,
                 [[maybe_unused]] std::size_t bytes) override {
    if constexpr (mapping_transport<T>) return inner_.map(peer, far, bytes);
    return nullptr;
  }
  std::string report([[maybe_unused]] int peer) override {
    if constexpr (reporting_transport<T>) return inner_.report(peer);
    return {};
  }
  instant now() override {
    if constexpr (simulated_transport<T>) return inner_.now();
    return clock::now();
  }
  void sleep_until([[maybe_unused]] instant deadline,
                   [[maybe_unused]] const std::function<std::string()>& explain) override {
    if constexpr (simulated_transport<T>) inner_.sleep_until(deadline, explain);
  }

 private:
  T inner_;
};

// All that the checks know of a transport's type.
struct subject {
  std::string_view name;
  bool ordered, watching, bundling, peeking, gathering, rma, mapping, simulated;
  std::unique_ptr<erased_transport> (*open)(const transport_setup&);
};

template <transport T>
[[nodiscard]] subject subject_of() {
  return {.name = T::name,
          .ordered = T::ordered,
          .watching = watching_transport<T>,
          .bundling = bundling_transport<T>,
          .peeking = peeking_transport<T>,
          .gathering = gathering_transport<T>,
          .rma = rma_transport<T>,
          .mapping = mapping_transport<T>,
          .simulated = simulated_transport<T>,
          .open = [](const transport_setup& setup) -> std::unique_ptr<erased_transport> {
            return std::make_unique<erased<T>>(setup);
          }};
}

}  // namespace sennit::detail::contract
