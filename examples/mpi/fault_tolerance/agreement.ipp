// ULFM's agreement and shrinking. In both, every survivor gets the same list of what the survivors said.
#pragma once

#include <sennit/collective/allgather.hpp>
#include <sennit/recovery/agree.hpp>
#include <sennit/recovery/iagree.hpp>

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "../communicators/communicator.hpp"
#include "../core/entry.hpp"
#include "../point_to_point/request.hpp"

namespace sennit_mpi {
namespace {

// By rank of the communicator's `link`. Those who are missing have failed, even if the world has yet to hear of it.
template <class Testimony>
using testimonies = std::vector<std::optional<Testimony>>;

struct vote {
  int flag;
  int acknowledged;
};

// A founder's tickets without the rank, which each hearer knows.
struct contexts {
  std::uint32_t link;
  std::uint32_t side;
  std::uint32_t local;
};

contexts contexts_of(const founder& place) {
  const founder::tickets own = place.own_tickets();
  return {own.link.context, own.side.context, own.local.context};
}

// The gather is tried until all agree that it has worked.
template <class Testimony>
testimonies<Testimony> hear_survivors(communicator& comm, const Testimony& own) {
  struct placed {
    int place;
    Testimony said;
  };
  if (const std::shared_ptr<task> earlier = comm.last_agreement.lock()) wait_until([&] { return earlier->done(); });
  for (const placed mine{comm.link->rank(), own};;) {
    sennit::any_communicator survivors = comm.link->shrink();
    std::vector<placed> heard(survivors.size());
    if (sennit::agree(survivors, sennit::allgather(survivors, mine, heard, std::nothrow).error == sennit::errc::ok)) {
      testimonies<Testimony> all(comm.link->size());
      for (const placed& each : heard) all.at(each.place) = each.said;
      return all;
    }
  }
}

void count_votes(communicator& comm, const testimonies<vote>& all, int& flag) {
  int failures = 0;
  int acknowledged = length_of(all);
  flag = ~0;
  for (int place = 0; const std::optional<vote>& each : all) {
    if (each) {
      flag &= comm.is_peer(place) ? each->flag : ~0;
      acknowledged = std::min(acknowledged, each->acknowledged);
    } else {
      comm.note_failure(place);
      ++failures;
    }
    ++place;
  }
  require(acknowledged >= failures, MPIX_ERR_PROC_FAILED, "a rank has failed, and not all have acknowledged it");
}

ref<communicator> open_among_survivors(communicator& comm, founder& own_place, const testimonies<contexts>& all) {
  std::vector<founder::tickets> own;
  std::vector<founder::tickets> remote;
  for (int place = 0; const std::optional<contexts>& each : all) {
    const int process = comm.process_at(place);
    if (each) {
      (comm.is_inter() && comm.is_peer(place) ? remote : own)
          .push_back({{process, each->link}, {process, each->side}, {process, each->local}});
    } else {
      comm.note_failure(place);
    }
    ++place;
  }
  if (comm.is_inter() && remote.empty()) return {};
  ref<communicator> made = child_of(comm);
  own_place.open(*made, own, remote);
  return made;
}

ref<communicator> shrink(communicator& comm) {
  founder place(comm.is_inter());
  return open_among_survivors(comm, place, hear_survivors(comm, contexts_of(place)));
}

// sennit runs one agreement at a time on a communicator, so each waits for the one before it.
task turn_after(std::shared_ptr<task> earlier) {
  if (!earlier) co_return;
  const task& awaited = *earlier;
  try {
    co_await awaited;
  } catch (...) {  // NOLINT(bugprone-empty-catch): its own request reports that
  }
}

task agree_in_turn(ref<communicator> comm, vote own, int* flag) {
  co_await turn_after(comm->last_agreement.lock());
  testimonies<vote> all;
  co_await success_of(sennit::iagree(*comm->link, own, all));
  count_votes(*comm, all, *flag);
}

task shrink_in_turn(ref<communicator> comm, MPI_Comm* made) {
  *made = MPI_COMM_NULL;
  co_await turn_after(comm->last_agreement.lock());
  founder place(comm->is_inter());
  testimonies<contexts> all;
  co_await success_of(sennit::iagree(*comm->link, contexts_of(place), all));
  *made = publish(open_among_survivors(*comm, place, all));
}

MPI_Request request_for_agreement(communicator& comm, task started) {
  const auto running = std::make_shared<task>(std::move(started));
  comm.last_agreement = running;
  return request_until(comm, [running] { return running->done(); }, [running] { running->wait(); });
}

}  // namespace

SENNIT_MPI(MPIX_Comm_agree, (MPI_Comm comm, int* flag), comm, {
  communicator& found = communicator_of(comm);
  count_votes(found, hear_survivors(found, vote{given(flag), found.acknowledged}), given(flag));
});
SENNIT_MPI(MPIX_Comm_iagree, (MPI_Comm comm, int* flag, MPI_Request* request), comm, {
  communicator& found = communicator_of(comm);
  const vote own{given(flag), found.acknowledged};
  result_at(request).store(request_for_agreement(found, agree_in_turn(found, own, flag)));
});
SENNIT_MPI(MPIX_Comm_shrink, (MPI_Comm comm, MPI_Comm* made), comm,
           result_at(made).store(publish(shrink(communicator_of(comm)))));
SENNIT_MPI(MPIX_Comm_ishrink, (MPI_Comm comm, MPI_Comm* made, MPI_Request* request), comm, {
  communicator& found = communicator_of(comm);
  result_at(request).store(request_for_agreement(found, shrink_in_turn(found, &given(made))));
});

}  // namespace sennit_mpi
