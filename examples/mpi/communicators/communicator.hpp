// An MPI communicator, as a few of sennit's. Those of an intercommunicator span both its groups, one after the other.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/messaging/draft.hpp>

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "../core/task.hpp"
#include "../environment/info.hpp"
#include "../topologies/topology.hpp"
#include "attributes.hpp"
#include "group.hpp"

namespace sennit_mpi {

class send_buffer;

// Closing one of sennit's communicators cancels what is pending on it, so each request holds a ref<> to this.
struct communicator final : with_handle<MPI_Comm, error_source> {
  using with_handle::with_handle;

  [[nodiscard]] bool is_inter() const noexcept { return local.has_value(); }
  [[nodiscard]] int rank() const noexcept { return own->rank(); }
  [[nodiscard]] int size() const noexcept { return own->size(); }
  // The processes that a rank in a message's envelope names.
  [[nodiscard]] group& peer_group() const noexcept { return is_inter() ? *remote : *own; }
  // Where this rank's own group starts in `link` and `side`.
  [[nodiscard]] int first_own() const noexcept { return is_inter() && first_peer == 0 ? peers : 0; }
  // Whether a rank of `link` is in peer_group().
  [[nodiscard]] bool is_peer(int place) const noexcept { return place >= first_peer && place < first_peer + peers; }
  // The rank in MPI_COMM_WORLD of a rank of `link`.
  [[nodiscard]] int process_at(int place) const noexcept {
    return is_peer(place) ? peer_group().members()[place - first_peer] : own->members()[place - first_own()];
  }

  // Tags on `side`. The lower half numbers the collectives, and the upper half is for the tags of constructors.
  [[nodiscard]] int next_tag() noexcept { return static_cast<int>(collectives++ % half_of_tags); }
  [[nodiscard]] static int constructor_tag(int tag) noexcept { return half_of_tags | tag; }
  static constexpr int half_of_tags = 1 << 30;

  void note_failure(int place) {
    if (std::ranges::find(failed, place) == failed.end()) failed.push_back(place);
  }

  void shut() override;

  int peers = 0;                                  // the size of peer_group()
  int first_peer = 0;                             // where it starts in `link` and `side`
  std::optional<sennit::any_communicator> link;   // the program's messages, and sennit's collectives
  std::optional<sennit::any_communicator> side;   // the library's own messages
  std::optional<sennit::any_communicator> local;  // of an intercommunicator: this rank's own group
  ref<group> own;
  ref<group> remote;
  unsigned collectives = 0;

  std::string name;
  hints advice;
  attributes cached;
  std::shared_ptr<const topology> layout;
  std::shared_ptr<send_buffer> attached;
  std::vector<int> failed;  // ranks of `link`, in the order in which this rank learnt of them
  int acknowledged = 0;     // of those
  bool watches_all = false;
  std::weak_ptr<task> last_agreement;  // of the nonblocking ones
};

[[nodiscard]] inline communicator& communicator_of(MPI_Comm handle) {
  communicator* const found = find<communicator>(handle);
  if (found == nullptr || !found->link) [[unlikely]] {
    static_cast<void>(this_process());
    fail(MPI_ERR_COMM, "the communicator is null, freed or not yet made");
  }
  return *found;
}

[[nodiscard]] inline communicator& intracommunicator_of(MPI_Comm handle) {
  communicator& found = communicator_of(handle);
  require(!found.is_inter(), MPI_ERR_COMM, "it takes no intercommunicator");
  return found;
}

// One rank's place in a communicator that is being made.
class founder {
 public:
  // What the other members need of it.
  struct tickets {
    [[nodiscard]] int process() const noexcept { return link.rank; }

    sennit::communicator_draft::ticket link;
    sennit::communicator_draft::ticket side;
    sennit::communicator_draft::ticket local;
  };

  explicit founder(bool inter);

  [[nodiscard]] tickets own_tickets() const noexcept;
  // Gives `made` its members, and its groups unless it has them.
  void open(communicator& made, std::span<const tickets> own, std::span<const tickets> remote = {});

 private:
  sennit::communicator_draft link_;
  sennit::communicator_draft side_;
  std::optional<sennit::communicator_draft> local_;
};

// Has its parent's error handler, and no members yet.
[[nodiscard]] ref<communicator> child_of(const communicator& parent);
// Collective. The same processes, for the library's own use.
[[nodiscard]] ref<communicator> clone(communicator& parent);
// Collective. Null for the color MPI_UNDEFINED, and for one that only one side of an intercommunicator has.
[[nodiscard]] ref<communicator> split(communicator& parent, int color, int key);
[[nodiscard]] inline MPI_Comm publish(const ref<communicator>& made) noexcept {
  return made ? made->publish() : MPI_COMM_NULL;
}

void define_communicators();

// Both wait until the buffered sends have left.
void detach_send_buffer(communicator& comm);
void finish_buffered_sends();

// Whether a rank of peer_group() has failed that the program has not acknowledged.
[[nodiscard]] bool has_new_failure(communicator& comm);

}  // namespace sennit_mpi
