// One context's calls into libfabric: it opens the endpoint, posts operations and reads completions.
// It knows nothing of peers but their addresses.
#pragma once

#include <sennit/transport/ofi/inbox.hpp>
#include <sennit/transport/ofi/link.hpp>
#include <sennit/transport/ofi/memory.hpp>
#include <sennit/transport/ofi/seat.hpp>
#include <sennit/transport/ofi/wire.hpp>

#include <algorithm>
#include <array>
#include <memory>
#include <string>

namespace sennit::detail {

class ofi_port {
 public:
  [[gnu::cold, gnu::noinline]] ofi_port(const transport_setup& setup, const ofi_profile& profile, std::size_t rail = 0)
      : seat_(find_seat(setup, profile, rail)),
        domain_(*seat_.domain),
        lane_(domain_.lane(seat_.lane)),
        packet_bytes_(choose_packet_bytes(setup.settings.ofi, profile)),
        long_frames_(domain_.habits().long_from != unlimited && (domain_.info().caps & FI_TAGGED) != 0 &&
                     packet_bytes_ == domain_.habits().packet_bytes),
        inject_bytes_(domain_.info().tx_attr->inject_size),
        memory_(domain_, lane_, setup.heap),
        inbox_(domain_, lane_, packet_bytes_, setup.settings.ofi.receive_slots) {}
  ofi_port(const ofi_port&) = delete;
  ofi_port& operator=(const ofi_port&) = delete;
  ~ofi_port() {
    if (!domain_.scalable()) shut();
  }

  [[nodiscard]] ofi_domain& domain() const noexcept { return domain_; }
  [[nodiscard]] ofi_lane& lane() const noexcept { return lane_; }
  [[nodiscard]] std::size_t lane_index() const noexcept { return seat_.lane; }
  [[nodiscard]] const std::string& reason() const noexcept { return seat_.reason; }
  [[nodiscard]] ofi_memory& memory() noexcept { return memory_; }
  [[nodiscard]] ofi_inbox& inbox() noexcept { return inbox_; }
  [[nodiscard]] std::size_t packet_bytes() const noexcept { return packet_bytes_; }
  // A packet size that the user chose bounds every message.
  [[nodiscard]] bool long_frames() const noexcept { return long_frames_; }
  [[nodiscard]] std::size_t inject_bytes() const noexcept { return inject_bytes_; }
  [[nodiscard]] bool is_shut() const noexcept { return lane_.sender == nullptr; }

  // These two give libfabric's result. An injected packet is free at once, and has no completion.
  [[nodiscard]] long inject(const ofi_operation& packet, const ofi_link& to) const noexcept {
    return fi_inject(lane_.sender, packet.space, packet.bytes, to.address);
  }
  [[nodiscard]] long post(ofi_operation& work, const ofi_link& to) const noexcept {
    using kind = ofi_operation::kind;
    if (to.state == ofi_link::phase::greeting && work.what == kind::notice && domain_.habits().crosses_connections)
        [[unlikely]] {
      const iovec packet{work.space, work.bytes};
      const fi_msg greeting{&packet, &work.space_descriptor, 1, to.address, &work, 0};
      return fi_sendmsg(lane_.sender, &greeting, FI_COMPLETION | FI_DELIVERY_COMPLETE);
    }
    if (!work.borrows()) return fi_send(lane_.sender, work.space, work.bytes, work.space_descriptor, to.address, &work);
    if (work.what == kind::gather) {
      return fi_sendv(lane_.sender, work.pieces.data(), work.descriptors.data(), work.piece_count, to.address, &work);
    }
    if (work.what == kind::body_out) {
      return fi_tsendv(lane_.sender, work.pieces.data(), nullptr, work.piece_count, to.address, work.tag, &work);
    }
    if (work.step != ofi_operation::stage::move) {
      const std::uint64_t place = to.stamps.address + work.far.extra % ofi_stamp::capacity * sizeof(ofi_stamp);
      return fi_read(lane_.sender, work.space, sizeof(ofi_stamp), work.space_descriptor, to.address, place,
                     to.stamps.key, &work);
    }
    const fi_rma_iov far{work.far.address + work.offset, work.bytes, work.far.key};
    const fi_msg_rma transfer{work.pieces.data(), work.descriptors.data(), 1, to.address, &far, 1, &work, 0};
    return work.what == kind::get ? fi_readmsg(lane_.sender, &transfer, FI_COMPLETION)
                                  : fi_writemsg(lane_.sender, &transfer, FI_COMPLETION | FI_DELIVERY_COMPLETE);
  }

  [[nodiscard]] long receive_body(ofi_operation& work, std::byte* place,
                                  std::uint64_t ignored_bits = 0) const noexcept {
    if (is_shut()) return -FI_EOPBADSTATE;
    return fi_trecv(lane_.receiver, place, work.bytes, nullptr, FI_ADDR_UNSPEC, work.tag, ignored_bits, &work);
  }
  // It ends with an error, unless a message has matched it.
  void cancel(ofi_operation& receive) const noexcept {
    if (!is_shut()) fi_cancel(&lane_.receiver->fid, &receive);
  }

  // Reads one batch of completions. Packets go to the inbox; the rest go to on_end(operation, error number).
  // Gives how many there were, or libfabric's error if the queue itself has failed.
  template <class OnEnd>
  long reap(OnEnd on_end) {
    std::array<fi_cq_msg_entry, 32> entries;
    const long count = fi_cq_read(lane_.queue.get(), entries.data(), entries.size());
    if (count == -FI_EAGAIN) return 0;
    if (count == -FI_EAVAIL) {
      fi_cq_err_entry failure{};  // err_data_size is also an input
      if (fi_cq_readerr(lane_.queue.get(), &failure, 0) != 1) return 0;
      sort(failure.op_context, 0, failure.err != 0 ? failure.err : FI_EOTHER, on_end);
      return 1;
    }
    for (long index = 0; index < count; ++index) {
      const fi_cq_msg_entry& entry = entries[static_cast<std::size_t>(index)];
      sort(entry.op_context, entry.len, 0, on_end);
    }
    return count;
  }

  [[gnu::cold]] void shut() noexcept {
    domain_.shut(lane_);
    memory_.deregister_all();
    domain_.shut(lane_);  // again, for a provider that keeps an endpoint while memory is bound to it
  }

 private:
  static ofi_seat find_seat(const transport_setup& setup, const ofi_profile& profile, std::size_t rail) {
    check(setup.settings.ofi);
    return ofi_find_seat(setup, profile, rail);
  }

  static void check(const ofi_options& settings) {
    const auto within = [](const char* name, std::size_t value, std::size_t least, std::size_t most) {
      if (value >= least && value <= most) return;
      fail(errc::invalid_argument, {"options.ofi.", name, " is ", value, ", but must be from ", least, " to ", most});
    };
    if (settings.packet_bytes != 0) within("packet_bytes", settings.packet_bytes, ofi_min_packet, ofi_max_packet);
    within("receive_slots", settings.receive_slots, 0, ofi_domain::max_posted);
    within("operations", settings.operations, 1, ofi_domain::max_posted / 4);
    within("operations_per_peer", settings.operations_per_peer, 1, ofi_domain::max_posted / 4);
  }

  [[nodiscard]] std::size_t choose_packet_bytes(const ofi_options& settings, const ofi_profile& profile) const {
    const std::size_t suited = profile.packet_bytes != 0 ? profile.packet_bytes : domain_.habits().packet_bytes;
    const std::size_t limit = domain_.size_limit(ofi_option_max_message);
    if (limit < ofi_min_packet) fail(errc::unsupported, {"libfabric: messages of ", limit, " bytes are too small"});
    return std::min(settings.packet_bytes != 0 ? settings.packet_bytes : suited, limit);
  }

  // A failed inject has no operation. Its peer's lifeline tells the rest.
  template <class OnEnd>
  void sort(void* context, std::size_t bytes, int error, OnEnd& on_end) {
    auto* const work = static_cast<ofi_operation*>(context);
    if (work == nullptr) return;
    if (work->what == ofi_operation::kind::body_in && error == 0 && bytes != work->bytes) error = FI_ETRUNC;
    if (work->what != ofi_operation::kind::receive) return on_end(*work, error);
    inbox_.arrive(*work, bytes, error != 0);
  }

  ofi_seat seat_;
  ofi_domain& domain_;
  ofi_lane& lane_;
  std::size_t packet_bytes_;
  bool long_frames_;
  std::size_t inject_bytes_;
  ofi_memory memory_;
  ofi_inbox inbox_;
};

}  // namespace sennit::detail
