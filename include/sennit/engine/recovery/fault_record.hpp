// What one rank knows of the faults in one communicator. The engine lists a record from the moment that its context id
// is taken, since notices can come before its ranks are known. Without a fault it allocates nothing.
#pragma once

#include <sennit/base/list.hpp>
#include <sennit/engine/peer/group.hpp>
#include <sennit/engine/recovery/notice.hpp>

#include <cstdint>
#include <vector>

namespace sennit::detail {

enum member_mark : std::uint8_t {
  agreed_lost = 1,       // an agreement found it lost, perhaps before this rank's transport has
  has_left = 2,          // it has closed this communicator, or never got it
  knows_revocation = 4,  // it has confirmed that the communicator is revoked
  abandons_windows = 8,  // it has closed a window early, because of a loss
};

struct received_notice {
  int job_rank;
  notice words;
};

struct fault_record : link {
  fault_record(group& for_users, group& for_collectives) noexcept
      : link{this, this}, users(for_users), collectives(for_collectives) {
    users.faults = this;
  }
  fault_record(const fault_record&) = delete;
  fault_record& operator=(const fault_record&) = delete;
  ~fault_record() = default;

  [[nodiscard]] bool has_ranks() const noexcept { return users.size != 0; }

  [[nodiscard]] bool is_marked(int rank, unsigned any_of) const noexcept {
    return static_cast<std::size_t>(rank) < marks.size() && (marks[static_cast<std::size_t>(rank)] & any_of) != 0;
  }
  void mark(int rank, member_mark what) {
    marks.resize(static_cast<std::size_t>(users.size));
    marks[static_cast<std::size_t>(rank)] |= what;
    if (what != agreed_lost && what != has_left) return;
    users.note_trouble();
    collectives.note_trouble();
  }

  // Nothing more will come from that member.
  [[nodiscard]] bool is_silent(int rank) const noexcept {
    return users.member_at(rank).endpoint->lost() || is_marked(rank, has_left);
  }
  [[nodiscard]] bool is_lost(int rank) const noexcept { return is_silent(rank) || is_marked(rank, agreed_lost); }

  // NOLINTBEGIN(misc-non-private-member-variables-in-classes): a plain record, kept by the functions of this folder.
  group& users;
  group& collectives;
  std::vector<std::uint8_t> marks;         // by rank
  std::vector<received_notice> inbox;      // for an agreement, or for when the ranks are known
  std::vector<received_notice> inquiries;  // to answer when this rank leaves
  int revoker = -1;
  int culprit = -1;                          // the first lost rank that the revoker knew of
  int informant = -1;                        // told this rank of the revocation. If it is lost, this rank tells all.
  std::uint32_t last_author = notice::none;  // of the last round's decision
  std::uint16_t round = 0;                   // of the agreement that is running, or is next
  bool sweep_due = false;                    // some operations may have to end
  bool announced = false;                    // this rank has passed the revocation on
  bool inquires = false;                     // the other members report when they leave
  bool from_agreement = false;               // every live member has it
  bool agreeing = false;
  bool watches_all = false;
  // NOLINTEND(misc-non-private-member-variables-in-classes)
};

// The open communicators of one engine. The last one that was looked up comes first.
class fault_records {
 public:
  void add(fault_record& record) noexcept { all_.push_front(record); }

  // By any of its context ids. Null if it is closed.
  [[nodiscard, gnu::cold]] fault_record* find(label context) noexcept {
    fault_record* const found =
        all_.find_if([&](const fault_record& each) { return each.users.context == communicator_of(context); });
    if (found != nullptr) found->unlink(), add(*found);
    return found;
  }

  template <class Test>
  [[nodiscard]] const fault_record* find_if(Test test) const {
    return all_.find_if(test);
  }

  template <class Visit>
  void for_each(Visit visit) const {
    all_.for_each(visit);
  }

  // Closing waits until the notices have left, once there has been one that others depend on.
  [[nodiscard]] bool owes_notices() const noexcept { return owes_notices_; }
  void note_owed_notice() noexcept { owes_notices_ = true; }

 private:
  list<fault_record> all_;
  bool owes_notices_ = false;
};

}  // namespace sennit::detail
