// All of a simulated transport that needs no template. It does whatever the contract permits, as late as it may: it
// uses the caller's memory when a transfer ends, and notes each call that the contract forbids.
#pragma once

#include <sennit/transport/sim/world.hpp>
#include <sennit/wire/record.hpp>

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

namespace sennit::detail::sim {

class device {
 public:
  device(const transport_setup& setup, bool ordered)
      : net_(world_of(setup)), number_(net_.endpoints.size()), self_(net_.endpoints.emplace_back()), ordered_(ordered) {
    self_.rank = net_.tasks.current_rank();
    self_.peer_timeout = saturated(setup.settings.peer_timeout);
    if (net_.dismantling) self_.ended = ending::killed;
  }
  device(const device&) = delete;
  device& operator=(const device&) = delete;

  ~device() {
    if (self_.regions.size() != 0) {
      net_.misuse(self_, {"it was destroyed with ", self_.regions.size(), " regions still exposed"});
    }
    net_.end(self_, ending::closed);
    self_.links = {};
    self_.events.clear();
    self_.regions.clear();
  }

  [[nodiscard]] world& net() const noexcept { return net_; }
  [[nodiscard]] std::string describe() const { return record_writer().number(std::uint64_t{number_}).bytes(); }

  void connect(int peer, std::string_view address) {
    record_reader reader(address);
    const auto number = reader.number<std::uint64_t>();
    if (!reader.finished() || number >= net_.endpoints.size()) {
      fail(errc::invalid_argument, {"sim: the address of peer ", peer, " is not one of this network"});
    }
    self_.links.resize(std::max(self_.links.size(), static_cast<std::size_t>(peer) + 1));
    if (self_.to(peer).far != nullptr) net_.misuse(self_, {"it connected peer ", peer, " twice"});
    self_.to(peer).far = &net_.endpoints[number];
  }

  // Whether a frame or transfer may go now: done, again or failed.
  post admit(int peer, std::size_t size, std::size_t limit, bool takes_room) {
    net_.step(self_.rank);
    if (!usable(peer)) return post::failed;
    if (size > limit) net_.misuse(self_, {"it posted ", size, " bytes where the limit is ", limit});
    net_.engage(self_, peer);
    link& out = self_.to(peer);
    const bool refused = out.ended != ending::none && out.ended != ending::silent && net_.roll.chance(0.5);
    if (out.reported || refused) return post::failed;
    const bool unknown = out.ended == ending::none && world::reverse(self_, peer) == nullptr;
    if (takes_room && out.in_flight >= net_.rules.link_frames) {
      out.blocked = true;
    } else if (unknown || net_.roll.chance(net_.rules.refusals)) {
      net_.set_alarm(self_, net_.now() + net_.travel_time());
    } else {
      return post::done;
    }
    ++counts().refusals;
    return post::again;
  }

  void transmit(int peer, std::vector<std::byte> frame) {
    link& out = self_.to(peer);
    ++out.in_flight;
    ++counts().frames_sent;
    counts().bytes_sent += frame.size();
    if (net_.on_frame) net_.on_frame(frame, ordered_);
    if (out.ended == ending::silent) out.last_due = never;
    if (out.ended != ending::none || self_.ended != ending::none) return;
    net_.engage(*out.far, out.back);
    const std::size_t size = frame.size();
    if (!ordered_ || size <= min_frame_bytes || !net_.roll.chance(net_.rules.splits)) {
      dispatch(out, {.bytes = std::move(frame)});
      return;
    }
    for (std::size_t start = 0, end = 0; start < size; start = end) {
      end = start == 0 ? net_.roll.between(min_frame_bytes, size - 1)
                       : std::min(size, start + net_.roll.between<std::size_t>(1, size));
      dispatch(out, {.what = start == 0 ? event::kind::head : event::kind::part,
                     .bytes = {frame.data() + start, frame.data() + end},
                     .frame_bytes = size,
                     .last = end == size});
    }
  }

  post gather(int peer, transfer_token token, const batch& frame, bytes_view bounce) {
    event sent{.what = event::kind::gathered, .peer = peer, .token = token};
    std::vector<std::byte> bytes;
    for (const iovec& entry : frame.entries()) {
      const mutable_bytes piece(static_cast<std::byte*>(entry.iov_base), entry.iov_len);
      bytes.insert(bytes.end(), piece.begin(), piece.end());
      if (piece.data() >= bounce.data() && piece.data() < bounce.data() + bounce.size()) continue;
      sent.memory.push_back(piece);
      sent.bytes.insert(sent.bytes.end(), piece.begin(), piece.end());
    }
    transmit(peer, std::move(bytes));
    sent.ok = self_.to(peer).ended == ending::none;
    return start(std::move(sent));
  }

  bool expose(int peer, mutable_bytes memory, access_rights rights, region& own) {
    net_.step(self_.rank);
    const bool fails = net_.rank(self_.rank).failing_registrations.contains(++counts().registrations);
    if (!usable(peer) || fails || net_.roll.chance(net_.rules.rma_failures)) return false;
    own = {.handle = ++net_.last_key, .key = {0, net_.last_key, 0}};
    self_.regions.add(own.handle, peer, rights, memory);
    return true;
  }

  void conceal(int peer, const region& own) {
    const region_table::entry* entry = self_.regions.find(own.handle, peer);
    if (entry == nullptr) return net_.misuse(self_, {"it concealed a region that is not exposed to peer ", peer});
    if (entry->transfers != 0) net_.misuse(self_, {"it concealed the near side of a pending get or put"});
    self_.regions.remove(own.handle);
  }

  post move(event::kind way, int peer, mutable_bytes near, const region& own, const remote_key& far,
            std::uint64_t offset, transfer_token token) {
    const post answer = admit(peer, near.size(), net_.rules.limits.rma_bytes, false);
    if (answer != post::done) return answer;
    region_table::entry* entry = self_.regions.find(own.handle, peer);
    if (entry == nullptr || !entry->holds(entry->offset_of(near.data()), near.size())) {
      net_.misuse(self_, {"the near side of a get or put lies outside its region"});
      return post::failed;
    }
    ++(way == event::kind::get ? counts().gets : counts().puts);
    ++entry->transfers;
    return start({.what = way,
                  .peer = peer,
                  .token = token,
                  .memory = {near},
                  .near_key = own.handle,
                  .far_key = far.key,
                  .offset = offset});
  }

  // Begins a poll or a peek. A rank that found nothing last time, and has not slept since, lets time pass: the longer
  // it spins the more, so that a deadline is reached in few steps.
  void look(bool found_nothing) {
    net_.step(self_.rank);
    self_.idle_polls = found_nothing ? self_.idle_polls + 1 : 0;
    if (self_.idle_polls != 0) net_.wait({&self_}, net_.now() + duration(100 + 10 * self_.idle_polls), nullptr);
  }

  void arm() const { net_.arm(self_); }

  void sleep_until(instant deadline, const explanation& explain) {
    arm();
    net_.sleep_on_armed(deadline, explain);
  }

  // The next event if it is due, without what the end of a link has cancelled.
  [[nodiscard]] const event* front() {
    while (!self_.events.empty() && self_.events.begin()->first <= net_.now()) {
      const auto& [due, next] = *self_.events.begin();
      if (next.what == event::kind::loss || due <= self_.to(next.peer).cut) return &next;
      if (next.is_transfer()) stalled_.push_back(next);
      self_.events.erase(self_.events.begin());
    }
    return nullptr;
  }

  [[nodiscard]] std::optional<event> take() {
    const event* next = front();
    if (next == nullptr) return std::nullopt;
    net_.idle_steps = 0;
    if (next->what == event::kind::loss && (self_.to(next->peer).queued > 1 || !stalled_.empty())) {
      if (std::optional<event> failed = take_transfer(next->peer)) return failed;
    }
    event taken = std::move(self_.events.extract(self_.events.begin()).mapped());
    --self_.to(taken.peer).queued;
    if (taken.what == event::kind::loss) {
      self_.to(taken.peer).reported = true;
    } else if (taken.is_transfer()) {
      taken.ok = perform(taken);
    } else if (taken.last) {
      make_room(taken.peer);
    }
    return taken;
  }

  [[nodiscard]] const char* cause(int peer) const noexcept {
    switch (self_.to(peer).ended) {
      case ending::killed: return "it was killed";
      case ending::aborted: return "it cut this rank off";
      case ending::silent: return "its host has been silent for longer than peer_timeout";
      default: return "it has closed";
    }
  }

  // A frame is safe once it has reached the peer's inbox.
  bool flushed() {
    instant last{};
    for (const link& out : self_.links) {
      const bool matters = out.ended == ending::none || (out.ended == ending::silent && out.last_due > out.cut);
      if (!matters || out.aborted || out.reported) continue;
      last = std::max(last, out.ended == ending::none ? out.last_due : never);
    }
    if (last > net_.now()) net_.set_alarm(self_, last);
    return last <= net_.now();
  }

  void watch(int peer) {
    if (usable(peer)) net_.engage(self_, peer);
  }

  void abort(int peer) {
    if (std::cmp_greater_equal(peer, self_.links.size()) || self_.to(peer).far == nullptr) {
      return net_.misuse(self_, {"it aborted peer ", peer, ", which is not connected"});
    }
    link& out = self_.to(peer);
    if (out.aborted) return;
    if (out.ended == ending::none && world::reverse(self_, peer) != nullptr) {
      net_.sever(*out.far, out.back, ending::aborted);
    }
    out.aborted = true;
    if (!out.engaged || (out.queued == 0 && stalled_.empty())) return;
    while (take_transfer(peer)) {
    }
    std::erase_if(self_.events, [&](const auto& entry) { return entry.second.peer == peer; });
  }

  [[nodiscard]] std::string report(int peer) const {
    return text({self_.to(peer).in_flight, " of ", net_.rules.link_frames, " frames in flight"});
  }

  [[nodiscard]] testing::traffic& counts() { return net_.rank(self_.rank).counts; }
  void misuse(phrases what) { net_.misuse(self_, what); }

 private:
  static world& world_of(const transport_setup& setup) {
    auto* found = static_cast<world*>(setup.environment);
    if (found == nullptr || found->tasks.current() < 0) {
      fail(errc::unsupported, {"sim: the job is not a simulated one. Use the job that testing::network::run passes."});
    }
    return *found;
  }

  bool usable(int peer) {
    const bool connected = std::cmp_less(peer, self_.links.size()) && peer >= 0 && self_.to(peer).far != nullptr;
    if (connected && !self_.to(peer).aborted) return true;
    net_.misuse(self_, {"it used peer ", peer, connected ? " after abort()" : ", which is not connected"});
    return false;
  }

  void dispatch(link& out, event frame) {
    instant due = net_.now() + net_.travel_time();
    if (ordered_) due = std::max(due, out.last_due);
    out.last_due = std::max(due, out.last_due);
    frame.peer = out.back;
    net_.add_event(*out.far, due, std::move(frame));
  }

  // Some transfers end inside the call, as they do in shared memory.
  post start(event transfer) {
    if (self_.to(transfer.peer).ended == ending::none && net_.roll.chance(0.2)) {
      return perform(transfer) ? post::done : post::failed;
    }
    net_.add_event(self_, net_.now() + 2 * net_.travel_time(), std::move(transfer));
    return post::pending;
  }

  bool perform(const event& transfer) {
    if (transfer.what == event::kind::gathered) {
      const std::byte* was = transfer.bytes.data();
      for (const mutable_bytes piece : transfer.memory) {
        if (!std::equal(piece.begin(), piece.end(), was)) misuse({"a gather's memory changed before on_done"});
        was += piece.size();
      }
      return true;
    }
    region_table::entry* near = release(transfer);
    const link& out = self_.to(transfer.peer);
    if (near == nullptr || out.ended != ending::none) return false;
    const bool put = transfer.what == event::kind::put;
    const std::size_t size = transfer.memory[0].size();
    region_table::entry* far = out.far->regions.find(transfer.far_key, out.back);
    if (far == nullptr || !far->allows(put ? access_rights::write : access_rights::read) ||
        !far->holds(transfer.offset, size)) {
      return false;
    }
    // One that fails may have moved some of its bytes.
    const bool fails = net_.roll.chance(net_.rules.rma_failures);
    std::byte* here = near->pages() + near->offset_of(transfer.memory[0].data());
    std::byte* there = far->pages() + transfer.offset;
    std::copy_n(put ? here : there, fails ? net_.roll.below(size) : size, put ? there : here);
    return !fails;
  }

  region_table::entry* release(const event& transfer) noexcept {
    region_table::entry* near = self_.regions.find(transfer.near_key, transfer.peer);
    if (near != nullptr) --near->transfers;
    return near;
  }

  // Removes one pending transfer with a peer that is lost.
  std::optional<event> take_transfer(int peer) {
    std::optional<event> taken;
    const auto mine = [&](const event& each) { return each.peer == peer && each.is_transfer(); };
    const auto stalled = std::find_if(stalled_.begin(), stalled_.end(), mine);
    const auto waiting =
        std::find_if(self_.events.begin(), self_.events.end(), [&](const auto& entry) { return mine(entry.second); });
    if (stalled != stalled_.end()) {
      taken = std::move(*stalled);
      stalled_.erase(stalled);
    } else if (waiting != self_.events.end()) {
      taken = std::move(self_.events.extract(waiting).mapped());
    }
    if (!taken) return taken;
    release(*taken);
    // A peer that closes in order has acknowledged what it took.
    taken->ok = taken->what == event::kind::gathered && self_.to(peer).ended == ending::closed && taken->ok;
    return taken;
  }

  void make_room(int peer) {
    ++counts().frames_received;
    link* back = world::reverse(self_, peer);
    if (back == nullptr || back->ended != ending::none) return;
    --back->in_flight;
    if (std::exchange(back->blocked, false)) net_.set_alarm(*self_.to(peer).far, net_.now());
  }

  world& net_;
  std::size_t number_;
  endpoint& self_;
  std::vector<event> stalled_;  // transfers that outlasted their link, and fail when its loss is reported
  bool ordered_;
};

}  // namespace sennit::detail::sim
