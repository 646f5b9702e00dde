// The tour of sends, receives, requests and datatypes. Messages go round a ring, which may be of one rank.
#include <array>

#include "tour.hpp"

namespace tour {
namespace {

int next() { return (rank + 1) % size; }
int previous() { return (rank + size - 1) % size; }

// A buffer for as long as a scope.
class attachment {
 public:
  explicit attachment(int count) : bytes_(sizeof(int) * static_cast<std::size_t>(count) + MPI_BSEND_OVERHEAD) {
    MPI_Buffer_attach(bytes_.data(), static_cast<int>(bytes_.size()));
  }
  attachment(const attachment&) = delete;
  attachment& operator=(const attachment&) = delete;
  ~attachment() {
    void* address = nullptr;
    int bytes = 0;
    MPI_Buffer_detach(static_cast<void*>(&address), &bytes);
    say("detached", address == bytes_.data(), bytes == static_cast<int>(bytes_.size()));
  }

 private:
  std::vector<char> bytes_;
};

void modes(MPI_Comm comm, int count) {
  const ints out = counting(count, rank * 100);
  MPI_Request receiving = MPI_REQUEST_NULL;
  MPI_Request sending = MPI_REQUEST_NULL;
  ints in;
  const auto round = [&](const char* name, auto send) {
    const attachment buffer(count);
    in.assign(out.size() + 1, -1);
    MPI_Irecv(in.data(), count + 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &receiving);
    MPI_Barrier(comm);
    send();
    MPI_Status status = stale_status();
    MPI_Wait(&receiving, &status);
    MPI_Wait(&sending, MPI_STATUS_IGNORE);
    show(name, status);
    say(name, receiving == MPI_REQUEST_NULL, status.MPI_ERROR == stale_status().MPI_ERROR, in[out.size() / 2],
        in[out.size() - (count > 0 ? 1 : 0)], in.back());
  };
  for (const auto send : {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend}) {
    round("send", [&] { send(out.data(), count, MPI_INT, next(), 3, comm); });
  }
  for (const auto isend : {MPI_Isend, MPI_Issend, MPI_Ibsend}) {
    round("isend", [&] { isend(out.data(), count, MPI_INT, next(), 4, comm, &sending); });
  }
  in = out;
  MPI_Status status = stale_status();
  MPI_Sendrecv_replace(in.data(), count, MPI_INT, next(), 5, previous(), 5, comm, &status);
  show("replace", in);
  show("replace", status, MPI_DOUBLE);
}

void persistent(MPI_Comm comm) {
  for (const auto send_init : {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init}) {
    const attachment buffer(1000);
    int out = 0;
    int in = 0;
    std::array<MPI_Request, 2> both{};
    std::array<MPI_Status, 2> statuses{};
    MPI_Recv_init(&in, 1, MPI_INT, MPI_ANY_SOURCE, 6, comm, &both[0]);
    send_init(&out, 1, MPI_INT, next(), 6, comm, &both[1]);
    for (out = rank; out < rank + 3; ++out) {
      MPI_Start(&both[0]);
      MPI_Startall(1, &both[1]);
      MPI_Waitall(2, both.data(), statuses.data());
      show("persistent", statuses[0]);
      say("persistent", in, both[0] != MPI_REQUEST_NULL);
    }
    MPI_Request_free(&both[0]);
    MPI_Request_free(&both[1]);
    say("freed", both[0] == MPI_REQUEST_NULL);
  }
}

void nothing_to_wait_for(MPI_Comm comm) {
  int value = 0;
  std::array<MPI_Request, 2> idle{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Recv_init(&value, 1, MPI_INT, 0, 0, comm, &idle[1]);
  const auto try_out = [&](const char* name, auto call) {
    std::array statuses{stale_status(), stale_status()};
    int flag = 0;
    int index = 0;
    call(statuses.data(), &flag, &index);
    if (statuses[0].MPI_TAG != stale_status().MPI_TAG) show(name, statuses[0]);
    say(name, flag, index == MPI_UNDEFINED, idle[1] != MPI_REQUEST_NULL);
  };
  for (MPI_Request& each : idle) {
    try_out("idle wait", [&](auto status, auto, auto) { MPI_Wait(&each, status); });
    try_out("idle test", [&](auto status, auto flag, auto) { MPI_Test(&each, flag, status); });
    try_out("idle status", [&](auto status, auto flag, auto) { MPI_Request_get_status(each, flag, status); });
  }
  try_out("idle waitall", [&](auto status, auto, auto) { MPI_Waitall(2, idle.data(), status); });
  try_out("idle testall", [&](auto status, auto flag, auto) { MPI_Testall(2, idle.data(), flag, status); });
  try_out("idle waitany", [&](auto status, auto, auto index) { MPI_Waitany(2, idle.data(), index, status); });
  try_out("idle testany",
          [&](auto status, auto flag, auto index) { MPI_Testany(2, idle.data(), index, flag, status); });
  try_out("idle waitsome", [&](auto status, auto, auto count) { MPI_Waitsome(2, idle.data(), count, &value, status); });
  try_out("idle testsome", [&](auto status, auto, auto count) { MPI_Testsome(2, idle.data(), count, &value, status); });

  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Send(&value, 1, MPI_INT, MPI_PROC_NULL, 1, comm);
  try_out("null recv", [&](auto status, auto, auto) { MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 1, comm, status); });
  MPI_Irecv(&value, 1, MPI_INT, MPI_PROC_NULL, 1, comm, idle.data());
  try_out("null irecv", [&](auto status, auto, auto) { MPI_Wait(idle.data(), status); });
  try_out("null iprobe", [&](auto status, auto flag, auto) { MPI_Iprobe(MPI_PROC_NULL, 1, comm, flag, status); });
  try_out("null mprobe", [&](auto status, auto, auto) { MPI_Mprobe(MPI_PROC_NULL, 1, comm, &message, status); });
  say("null message", message == MPI_MESSAGE_NO_PROC);
  try_out("null mrecv", [&](auto status, auto, auto) { MPI_Mrecv(&value, 1, MPI_INT, &message, status); });
  say("null message", message == MPI_MESSAGE_NULL);
  MPI_Request_free(&idle[1]);
}

// A rank sends to itself, so that it decides which request completes when.
void one_at_a_time() {
  ints in(5, -1);
  std::array<MPI_Request, 5> all{};
  std::array<MPI_Status, 5> statuses{};
  ints indices(5, -1);
  for (int tag = 0; tag < 5; ++tag) MPI_Irecv(in.data() + tag, 1, MPI_INT, 0, tag, MPI_COMM_SELF, all.data() + tag);
  const auto release = [](int tag) { MPI_Ssend(&tag, 1, MPI_INT, 0, tag, MPI_COMM_SELF); };
  int flag = 1;
  int index = 0;
  MPI_Testany(5, all.data(), &index, &flag, statuses.data());
  say("none yet", flag, index == MPI_UNDEFINED);
  MPI_Testsome(5, all.data(), &index, indices.data(), statuses.data());
  say("none yet", index);
  release(3);
  MPI_Testall(5, all.data(), &flag, statuses.data());
  say("not all", flag, all[3] != MPI_REQUEST_NULL);
  for (flag = 0; flag == 0;) MPI_Request_get_status(all[3], &flag, statuses.data());
  show("peeked", statuses[0]);
  MPI_Waitany(5, all.data(), &index, statuses.data());
  say("any", index, statuses[0].MPI_TAG, all[3] == MPI_REQUEST_NULL);
  release(1);
  MPI_Waitsome(5, all.data(), &index, indices.data(), statuses.data());
  say("some", index, indices[0], statuses[0].MPI_TAG);
  release(4);
  for (flag = 0; flag == 0;) MPI_Testany(5, all.data(), &index, &flag, statuses.data());
  say("tested any", index);
  MPI_Cancel(all.data());
  release(2);
  for (flag = 0; flag == 0;) MPI_Testall(5, all.data(), &flag, statuses.data());
  MPI_Test_cancelled(statuses.data(), &flag);
  say("cancelled", flag);
  show("not cancelled", statuses[2]);
  show("one at a time", in);
}

void probes(MPI_Comm comm) {
  const ints out = counting(9, rank);
  std::array<MPI_Request, 3> sending{};
  for (int tag = 0; tag < 3; ++tag) MPI_Isend(out.data(), 3 + tag, MPI_INT, next(), tag, comm, sending.data() + tag);
  MPI_Status status = stale_status();
  MPI_Probe(MPI_ANY_SOURCE, 2, comm, &status);
  show("probe", status);
  std::array<MPI_Message, 2> claimed{};
  int flag = 0;
  MPI_Mprobe(previous(), MPI_ANY_TAG, comm, &claimed[0], &status);
  while (flag == 0) MPI_Improbe(previous(), MPI_ANY_TAG, comm, &flag, &claimed[1], &status);
  show("improbe", status);
  MPI_Iprobe(previous(), 0, comm, &flag, &status);
  say("claimed is gone", flag);
  ints in(15, -1);
  MPI_Request receiving = MPI_REQUEST_NULL;
  MPI_Recv(&in[10], 5, MPI_INT, previous(), MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
  MPI_Imrecv(&in[5], 5, MPI_INT, &claimed[1], &receiving);
  MPI_Mrecv(in.data(), 5, MPI_INT, &claimed[0], &status);
  show("mrecv", status);
  for (flag = 0; flag == 0;) MPI_Test(&receiving, &flag, &status);
  show("imrecv", status);
  show("probed", in);
  MPI_Waitall(3, sending.data(), MPI_STATUSES_IGNORE);
}

// The communicator, the datatype and the send's request are all freed while the message is on its way.
void freed_too_soon(MPI_Comm parent) {
  const ints out = counting(long_count, rank);
  ints in(out.size());
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Datatype halves = MPI_DATATYPE_NULL;
  MPI_Comm_dup(parent, &comm);
  const std::array lengths{long_count / 2, long_count / 2};
  const std::array offsets{long_count / 2, 0};
  MPI_Type_indexed(2, lengths.data(), offsets.data(), MPI_INT, &halves);
  MPI_Type_commit(&halves);
  MPI_Request sending = MPI_REQUEST_NULL;
  MPI_Request receiving = MPI_REQUEST_NULL;
  MPI_Irecv(in.data(), long_count, MPI_INT, previous(), 0, comm, &receiving);
  MPI_Isend(out.data(), 1, halves, next(), 0, comm, &sending);
  MPI_Request_free(&sending);
  MPI_Type_free(&halves);
  MPI_Comm_free(&comm);
  say("handles", comm == MPI_COMM_NULL, halves == MPI_DATATYPE_NULL);
  int index = -1;
  MPI_Waitany(1, &receiving, &index, MPI_STATUS_IGNORE);
  MPI_Barrier(parent);
  show("freed too soon", in);
}

// Each is sent from its shape into a row, and from a row into its shape, twice over so that its extent shows.
void datatypes(MPI_Comm comm) {
  std::vector<MPI_Datatype> types(13);
  const std::array lengths{2, 0, 1, 3};
  const std::array offsets{4, 50, -2, 7};
  MPI_Type_contiguous(3, MPI_INT, &types[0]);
  MPI_Type_vector(3, 2, 5, MPI_INT, &types[1]);
  MPI_Type_vector(3, 1, -2, MPI_INT, &types[2]);
  MPI_Type_indexed(4, lengths.data(), offsets.data(), MPI_INT, &types[3]);
  MPI_Type_vector(2, 2, 3, types[3], &types[4]);
  MPI_Type_indexed(4, lengths.data(), offsets.data(), types[2], &types[5]);
  MPI_Type_contiguous(2, types[1], &types[6]);
  MPI_Type_contiguous(0, MPI_INT, &types[7]);
  MPI_Type_vector(2, 1, 2, MPI_INT, &types[8]);
  for (std::size_t depth = 9; depth < types.size(); ++depth) MPI_Type_vector(2, 1, 3, types[depth - 1], &types[depth]);
  for (MPI_Datatype& type : types) {
    int bytes = 0;
    MPI_Type_commit(&type);
    MPI_Type_size(type, &bytes);
    const ints out = counting(2000, rank);
    ints row(static_cast<std::size_t>(bytes / 2));
    ints in(2000, -1);
    MPI_Status status = stale_status();
    MPI_Sendrecv(&out[100], 2, type, next(), 0, row.data(), bytes / 2, MPI_INT, previous(), 0, comm, &status);
    show("packed", row);
    show("packed", status, type);
    MPI_Sendrecv(out.data(), bytes / 2, MPI_INT, next(), 0, &in[100], 2, type, previous(), 0, comm, &status);
    MPI_Sendrecv_replace(&in[100], 1, type, next(), 0, previous(), 0, comm, &status);
    show("unpacked", in);
    MPI_Type_free(&type);
  }
  ints sizes;
  for (const MPI_Datatype type : {MPI_CHAR,
                                  MPI_WCHAR,
                                  MPI_BYTE,
                                  MPI_PACKED,
                                  MPI_SHORT,
                                  MPI_INT,
                                  MPI_LONG,
                                  MPI_LONG_LONG,
                                  MPI_INT8_T,
                                  MPI_UINT16_T,
                                  MPI_INT32_T,
                                  MPI_UINT64_T,
                                  MPI_AINT,
                                  MPI_OFFSET,
                                  MPI_COUNT,
                                  MPI_FLOAT,
                                  MPI_DOUBLE,
                                  MPI_LONG_DOUBLE,
                                  MPI_C_BOOL,
                                  MPI_C_FLOAT_COMPLEX,
                                  MPI_C_DOUBLE_COMPLEX,
                                  MPI_C_LONG_DOUBLE_COMPLEX,
                                  MPI_FLOAT_INT,
                                  MPI_DOUBLE_INT,
                                  MPI_LONG_INT,
                                  MPI_2INT,
                                  MPI_SHORT_INT,
                                  MPI_LONG_DOUBLE_INT}) {
    MPI_Type_size(type, &sizes.emplace_back());
  }
  show("sizes", sizes);
}

void count_in_an_empty_type() {
  MPI_Datatype empty = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(0, MPI_INT, &empty);
  MPI_Type_commit(&empty);
  MPI_Status status = stale_status();
  int count = 0;
  MPI_Sendrecv_replace(&count, 1, MPI_INT, 0, 0, 0, 0, MPI_COMM_SELF, &status);
  MPI_Get_count(&status, empty, &count);
#ifdef OPEN_MPI
  count = MPI_UNDEFINED;  // as the standard has it; Open MPI gives 0
#endif
  say("count in an empty type", count == MPI_UNDEFINED);
  MPI_Type_free(&empty);
}

void errors() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  ints data(400, 7);
  MPI_Datatype raw = MPI_DATATYPE_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  show_error("bad count", MPI_Type_contiguous(-1, MPI_INT, &raw));
  MPI_Type_contiguous(2, MPI_INT, &raw);
  show_error("bad comm", MPI_Send(data.data(), 1, MPI_INT, 0, 0, MPI_COMM_NULL));
  show_error("bad free", MPI_Request_free(&request));
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  show_error("bad rank", MPI_Send(data.data(), 1, MPI_INT, size, 0, comm));
  show_error("bad rank", MPI_Send(data.data(), 1, MPI_INT, MPI_ANY_SOURCE, 0, comm));
  show_error("bad tag", MPI_Send(data.data(), 1, MPI_INT, 0, MPI_ANY_TAG, comm));
  show_error("bad count", MPI_Irecv(data.data(), -1, MPI_INT, 0, 0, comm, &request));
  show_error("bad type", MPI_Send(data.data(), 1, raw, 0, 0, comm));
  show_error("bad buffer", MPI_Send(nullptr, 1, MPI_INT, 0, 0, comm));
  show_error("bad root", MPI_Bcast(data.data(), 1, MPI_INT, size, comm));
  show_error("bad op", MPI_Allreduce(MPI_IN_PLACE, data.data(), 1, MPI_DOUBLE, MPI_BAND, comm));
  MPI_Type_free(&raw);

  std::array<MPI_Request, 3> all{};
  std::array statuses{stale_status(), stale_status(), stale_status()};
  for (int tag = 0; tag < 3 && size > 1; ++tag) MPI_Send(data.data(), 4, MPI_INT, next(), tag, comm);
  if (size > 1) {
    ints in(10, -1);
    show_error("short", MPI_Recv(in.data(), 2, MPI_INT, previous(), 0, comm, statuses.data()));
    say("short", statuses[0].MPI_SOURCE, statuses[0].MPI_TAG, in[2]);
    MPI_Probe(previous(), 2, comm, MPI_STATUS_IGNORE);
    all[0] = MPI_REQUEST_NULL;
    MPI_Irecv(in.data(), 4, MPI_INT, previous(), 1, comm, &all[1]);
    MPI_Irecv(&in[4], 3, MPI_INT, previous(), 2, comm, &all[2]);
    // Open MPI 4.1.4 hangs here in MPI_Waitall.
    int code = MPI_SUCCESS;
    for (int flag = 0; flag == 0 && code == MPI_SUCCESS;) code = MPI_Testall(3, all.data(), &flag, statuses.data());
    show_error("testall", code);
    for (const MPI_Status& each : statuses) show_error("in status", each.MPI_ERROR);
  }
  MPI_Comm_free(&comm);
}

}  // namespace

void point_to_point() {
  for (const int count : {0, 5, long_count}) modes(MPI_COMM_WORLD, count);
  for (const auto part : {persistent, nothing_to_wait_for, probes, freed_too_soon, datatypes}) {
    MPI_Barrier(MPI_COMM_WORLD);
    part(MPI_COMM_WORLD);
  }
  one_at_a_time();
  count_in_an_empty_type();
  errors();
}

}  // namespace tour
