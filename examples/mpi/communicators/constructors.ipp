// Making communicators. Each member drafts its part of the new one, and one exchange of tickets then settles it.
#pragma once

#include <sennit/collective/allgather.hpp>
#include <sennit/collective/broadcast.hpp>

#include <algorithm>

#include "../core/entry.hpp"
#include "../point_to_point/request.hpp"
#include "communicator.hpp"

namespace sennit_mpi {
namespace {

using ticket_list = std::vector<founder::tickets>;

struct wish {
  int color;
  int key;
  founder::tickets tickets;
};

// In the order of the parent's `link`.
std::vector<wish> gather_wishes(communicator& parent, const wish& own) {
  std::vector<wish> all(parent.link->size());
  sennit::allgather(*parent.link, own, all);
  return all;
}

std::span<const wish> own_side(const communicator& parent, std::span<const wish> all) {
  return all.subspan(parent.first_own(), parent.size());
}

// Empty for an intracommunicator.
std::span<const wish> remote_side(const communicator& parent, std::span<const wish> all) {
  return all.subspan(parent.first_peer, parent.is_inter() ? parent.peers : 0);
}

// Of those with that color, by key and then in their old order.
ticket_list tickets_of(std::span<const wish> all, int color) {
  std::vector<wish> chosen(all.begin(), all.end());
  std::erase_if(chosen, [&](const wish& each) { return each.color != color; });
  std::ranges::stable_sort(chosen, {}, &wish::key);
  ticket_list tickets(chosen.size());
  std::ranges::transform(chosen, tickets.begin(), &wish::tickets);
  return tickets;
}

task open_copy(ref<communicator> parent, ref<communicator> made, bool blocks) {
  made->own = parent->own;
  made->remote = parent->remote;
  founder place(parent->is_inter());
  const wish own{0, 0, place.own_tickets()};
  std::vector<wish> all(parent->link->size());
  if (blocks) {
    all = gather_wishes(*parent, own);
  } else {
    co_await success_of(sennit::iallgather(*parent->link, own, all));
  }
  place.open(*made, tickets_of(own_side(*parent, all), 0), tickets_of(remote_side(*parent, all), 0));
}

// Without a request it blocks. The attributes are those at the time of the call.
void duplicate(MPI_Comm handle, MPI_Info info, MPI_Comm& result, MPI_Request* request) {
  communicator& parent = communicator_of(handle);
  result = MPI_COMM_NULL;
  const ref<communicator> made = child_of(parent);
  made->advice.update(info);
  made->layout = parent.layout;
  task opening = open_copy(parent, made, request == nullptr);
  if (request == nullptr) opening.wait();
  parent.cached.copy_to(handle, made->cached, made->handle());
  if (request != nullptr) *request = request_for(parent, std::move(opening));
  result = made->publish();
}

ref<communicator> create(communicator& parent, const group& members) {
  static_cast<void>(members.ranks_in(*parent.own));
  if (members.rank() == MPI_UNDEFINED) return split(parent, MPI_UNDEFINED, 0);
  // The ranks of an intracommunicator may name groups that are disjoint.
  return split(parent, parent.is_inter() ? 0 : members.members().front(), members.rank());
}

// Only the members call it. Their tickets go through the first of them.
ref<communicator> create_among(communicator& parent, group& members, int tag) {
  require(tag >= 0, MPI_ERR_TAG, "the tag is negative");
  const std::vector<int> ranks = members.ranks_in(*parent.own);
  if (members.rank() == MPI_UNDEFINED) return {};
  ref<communicator> made = child_of(parent);
  made->own = members;
  founder place(false);
  ticket_list all(ranks.size(), place.own_tickets());
  tag = communicator::constructor_tag(tag);
  if (members.rank() == 0) {
    for (int rank = 1; rank < members.size(); ++rank) parent.side->recv(all[rank], {ranks[rank], tag});
    for (int rank = 1; rank < members.size(); ++rank) parent.side->send(all, {ranks[rank], tag});
  } else {
    parent.side->send(all[0], {ranks[0], tag});
    parent.side->recv(all, {ranks[0], tag});
  }
  place.open(*made, all);
  return made;
}

// The only resource that the library knows is the host.
ref<communicator> split_by_type(communicator& parent, int type, int key, const hints& advice) {
  require(type == MPI_UNDEFINED || (type >= MPI_COMM_TYPE_SHARED && type <= MPI_COMM_TYPE_RESOURCE_GUIDED), MPI_ERR_ARG,
          "there is no such type of split");
  const std::string* const resource = advice.find("mpi_hw_resource_type");
  const bool by_host = type == MPI_COMM_TYPE_SHARED || (type != MPI_UNDEFINED && type != MPI_COMM_TYPE_HW_UNGUIDED &&
                                                        resource != nullptr && *resource == "mpi_shared_memory");
  sennit::any_communicator host = parent.link->split_by_host();
  int color = parent.link->rank();
  sennit::broadcast(host, color, 0);
  return split(parent, by_host ? color : MPI_UNDEFINED, key);
}

ticket_list trade_with_leader(const ticket_list& own, MPI_Comm bridge_handle, int leader, int tag) {
  const ref<communicator> held = communicator_of(bridge_handle);
  communicator& bridge = *held;
  require(leader >= 0 && leader < bridge.peers, MPI_ERR_RANK, "the remote leader is not one of the bridge's ranks");
  require(tag >= 0, MPI_ERR_TAG, "the tag is negative");
  tag = communicator::constructor_tag(tag);
  ticket_list remote;
  sennit::request sent = bridge.side->isend(own, {bridge.first_peer + leader, tag});
  bridge.side->recv_sized(remote, {bridge.first_peer + leader, tag}, this_process().world.size() * sizeof(own[0]));
  sent.wait();
  return remote;
}

ref<communicator> join_groups(communicator& parent, int leader, MPI_Comm bridge, int remote_leader, int tag) {
  require(leader >= 0 && leader < parent.size(), MPI_ERR_RANK, "the leader is not one of the communicator's ranks");
  founder place(true);
  const ticket_list own = tickets_of(gather_wishes(parent, {0, 0, place.own_tickets()}), 0);
  ticket_list remote;
  failure trouble{MPI_ERR_OTHER, "the leader has not reached the other group"};
  try {
    if (parent.rank() == leader) remote = trade_with_leader(own, bridge, remote_leader, tag);
  } catch (...) {
    trouble = current_failure();
  }
  std::size_t count = remote.size();
  sennit::broadcast(*parent.link, count, leader);
  if (count == 0) throw failure(trouble);
  remote.resize(count);
  sennit::broadcast(*parent.link, remote, leader);
  for (const founder::tickets& each : remote) {
    require(parent.own->rank_of(each.process()) == MPI_UNDEFINED, MPI_ERR_COMM, "the two groups overlap");
  }
  ref<communicator> made = child_of(parent);
  made->own = parent.own;
  place.open(*made, own, remote);
  return made;
}

ref<communicator> merge_groups(communicator& parent, bool high) {
  require(parent.is_inter(), MPI_ERR_COMM, "it needs an intercommunicator");
  founder place(false);
  ref<communicator> made = child_of(parent);
  place.open(*made, tickets_of(gather_wishes(parent, {0, high, place.own_tickets()}), 0));
  return made;
}

// The calls that take groups and a string meet through MPI_COMM_WORLD. FNV-1a makes a tag of the string.
int tag_of_string(const char* text) {
  std::uint32_t hash = 2166136261;
  for (const char each : text_of(text)) hash = (hash ^ static_cast<unsigned char>(each)) * 16777619;
  return static_cast<int>(hash % communicator::half_of_tags);
}

// The handler hears of the call's own errors, as well as those of the new communicator.
void create_with_settings(MPI_Info info, MPI_Errhandler handle, MPI_Comm* place,
                          const std::function<ref<communicator>()>& construct) {
  static_cast<void>(this_process());
  const ref<error_handler> handler = handler_for(source_kind::communicator, handle);
  try {
    given(place) = MPI_COMM_NULL;
    const hints advice = hints_in(info);
    const ref<communicator> made = construct();
    if (!made) return;
    made->handler = handler;
    made->advice = advice;
    *place = made->publish();
  } catch (...) {
    failure found = current_failure();
    found.handler = handler;
    throw failure(found);
  }
}

ref<communicator> join_groups(group& own, int leader, const ref<group>& remote, int remote_leader, int tag) {
  const ref<communicator> half = create_among(communicator_of(MPI_COMM_WORLD), own, tag);
  if (!half || remote->size() == 0) return {};
  require(remote_leader >= 0 && remote_leader < remote->size(), MPI_ERR_RANK, "the remote leader is not in its group");
  return join_groups(*half, leader, MPI_COMM_WORLD, remote->members()[remote_leader], tag);
}

ref<group> group_with(std::span<const founder::tickets> members) {
  std::vector<int> processes(members.size());
  std::ranges::transform(members, processes.begin(), &founder::tickets::process);
  return make<group>(std::move(processes));
}

}  // namespace

founder::founder(bool inter) : link_(this_process().world), side_(this_process().world) {
  if (inter) local_.emplace(this_process().world);
}

founder::tickets founder::own_tickets() const noexcept {
  return {link_.own_ticket(), side_.own_ticket(), local_ ? local_->own_ticket() : link_.own_ticket()};
}

void founder::open(communicator& made, std::span<const tickets> own, std::span<const tickets> remote) {
  const auto column = [](auto field, std::span<const tickets> first, std::span<const tickets> second) {
    std::vector<sennit::communicator_draft::ticket> found(first.size() + second.size());
    std::ranges::transform(second, std::ranges::transform(first, found.begin(), field).out, field);
    return found;
  };
  if (!made.own) made.own = group_with(own);
  if (!made.remote && !remote.empty()) made.remote = group_with(remote);
  made.peers = length_of(remote.empty() ? own : remote);
  if (!remote.empty()) {
    made.local = local_->open(column(&tickets::local, own, {}));
    // Both groups must agree on which comes first.
    const bool own_first = own[0].process() < remote[0].process();
    made.first_peer = own_first ? length_of(own) : 0;
    if (!own_first) std::swap(own, remote);
  }
  made.side = side_.open(column(&tickets::side, own, remote));
  made.link = link_.open(column(&tickets::link, own, remote));
}

ref<communicator> child_of(const communicator& parent) {
  ref<communicator> made = make<communicator>();
  made->handler = parent.handler;
  return made;
}

ref<communicator> clone(communicator& parent) {
  ref<communicator> made = child_of(parent);
  open_copy(parent, made, true).wait();
  return made;
}

ref<communicator> split(communicator& parent, int color, int key) {
  require(color >= 0 || color == MPI_UNDEFINED, MPI_ERR_ARG, "the color is negative");
  founder place(parent.is_inter());
  const std::vector<wish> all = gather_wishes(parent, {color, key, place.own_tickets()});
  const ticket_list remote = tickets_of(remote_side(parent, all), color);
  if (color == MPI_UNDEFINED || (parent.is_inter() && remote.empty())) return {};
  ref<communicator> made = child_of(parent);
  place.open(*made, tickets_of(own_side(parent, all), color), remote);
  return made;
}

SENNIT_MPI(MPI_Comm_dup, (MPI_Comm comm, MPI_Comm* made), comm, duplicate(comm, MPI_INFO_NULL, given(made), nullptr));
SENNIT_MPI(MPI_Comm_dup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm* made), comm,
           duplicate(comm, info, given(made), nullptr));
SENNIT_MPI(MPI_Comm_idup, (MPI_Comm comm, MPI_Comm* made, MPI_Request* request), comm,
           duplicate(comm, MPI_INFO_NULL, given(made), &given(request)));
SENNIT_MPI(MPI_Comm_idup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm* made, MPI_Request* request), comm,
           duplicate(comm, info, given(made), &given(request)));

SENNIT_MPI(MPI_Comm_split, (MPI_Comm comm, int color, int key, MPI_Comm* made), comm,
           result_at(made).store(publish(split(communicator_of(comm), color, key))));
SENNIT_MPI(MPI_Comm_split_type, (MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm* made), comm,
           result_at(made).store(publish(split_by_type(communicator_of(comm), type, key, hints_in(info)))));
SENNIT_MPI(MPI_Comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm* made), comm,
           result_at(made).store(publish(create(communicator_of(comm), group_of(group)))));
SENNIT_MPI(MPI_Comm_create_group, (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* made), comm,
           result_at(made).store(publish(create_among(intracommunicator_of(comm), group_of(group), tag))));

SENNIT_MPI(MPI_Intercomm_create,
           (MPI_Comm comm, int leader, MPI_Comm bridge, int remote_leader, int tag, MPI_Comm* made), comm,
           result_at(made).store(publish(join_groups(intracommunicator_of(comm), leader, bridge, remote_leader, tag))));
SENNIT_MPI(MPI_Comm_create_from_group,
           (MPI_Group group, const char* tag, MPI_Info info, MPI_Errhandler handler, MPI_Comm* made), no_object,
           create_with_settings(info, handler, made, [&] {
             return create_among(communicator_of(MPI_COMM_WORLD), group_of(group), tag_of_string(tag));
           }));
SENNIT_MPI(MPI_Intercomm_create_from_groups,
           (MPI_Group own, int leader, MPI_Group remote, int remote_leader, const char* tag, MPI_Info info,
            MPI_Errhandler handler, MPI_Comm* made),
           no_object, create_with_settings(info, handler, made, [&] {
             return join_groups(group_of(own), leader, group_of(remote), remote_leader, tag_of_string(tag));
           }));
SENNIT_MPI(MPI_Intercomm_merge, (MPI_Comm comm, int high, MPI_Comm* made), comm,
           result_at(made).store(publish(merge_groups(communicator_of(comm), high != 0))));

}  // namespace sennit_mpi
