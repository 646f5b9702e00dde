// Datatypes, communicators and the collectives that the tour does not have.
#include <array>
#include <cstddef>
#include <numeric>

#include "chapters.hpp"

namespace chapters {
namespace {

// The ints that one element selects from 0, 1, 2 and so on.
ints selected_by(MPI_Datatype type) {
  ints all(100);
  std::iota(all.begin(), all.end(), 0);
  int bytes = 0;
  int position = 0;
  MPI_Type_size(committed(type), &bytes);
  ints packed(static_cast<std::size_t>(bytes) / sizeof(int));
  MPI_Pack(all.data(), 1, type, packed.data(), bytes, &position, MPI_COMM_WORLD);
  MPI_Type_free(&type);
  return packed;
}

void arrays() {
  const std::array sizes{4, 5};
  const std::array lengths{2, 2};
  const std::array starts{1, 3};
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_subarray(2, sizes.data(), lengths.data(), starts.data(), MPI_ORDER_C, MPI_INT, &type);
  expect(selected_by(type) == ints{8, 9, 13, 14});
  const std::array<int, 2> ways{MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
  const std::array<int, 2> arguments{MPI_DISTRIBUTE_DFLT_DARG, 2};
  MPI_Type_create_darray(4, 2, 2, sizes.data(), ways.data(), arguments.data(), lengths.data(), MPI_ORDER_C, MPI_INT,
                         &type);
  expect(selected_by(type) == ints{10, 11, 14, 15, 16, 19});
}

void records() {
  struct record {
    double weight;
    short code;
  };
  const std::array<MPI_Count, 2> lengths{1, 1};
  const std::array<MPI_Count, 2> offsets{offsetof(record, weight), offsetof(record, code)};
  std::array types{MPI_DOUBLE, MPI_SHORT};
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_struct_c(2, lengths.data(), offsets.data(), types.data(), &type);
  std::array<MPI_Count, 5> counts{};
  MPI_Type_get_contents_c(type, 0, 0, 5, 2, nullptr, nullptr, counts.data(), types.data());
  expect(counts == std::array<MPI_Count, 5>{2, 1, 1, 0, 8} && types[1] == MPI_SHORT);

  std::array<record, 3> all{{{1, 2}, {3, static_cast<short>(rank)}, {}}};
  MPI_Status status;
  MPI_Sendrecv_replace(all.data(), 2, committed(type), above(), 0, below(), 0, MPI_COMM_WORLD, &status);
  MPI_Get_elements_c(&status, type, counts.data());
  expect(all[1].weight == 3 && all[1].code == below() && counts[0] == 4);

  if (library() == "sennit") {  // MPICH 5.0 traps on a struct here
    std::array<unsigned char, 10> external{};
    MPI_Aint position = 0;
    MPI_Pack_external("external32", all.data(), 1, type, external.data(), external.size(), &position);
    expect(external == std::array<unsigned char, 10>{0x3F, 0xF0, 0, 0, 0, 0, 0, 0, 0, 2});
  }
  MPI_Type_free(&type);
}

void attributes_and_handlers() {
  static int deleted = 0;
  static int heard = 0;
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, [](MPI_Comm, int, void*, void*) { return ++deleted, 0; }, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_WORLD, key, &key);
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);
  MPI_Comm_delete_attr(MPI_COMM_WORLD, key);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  int* value = nullptr;
  int found = 0;
  MPI_Comm_get_attr(copy, key, static_cast<void*>(&value), &found);
  expect(found != 0 && value == &key);

  struct handler {
    static void hear(MPI_Comm* /*source*/, int* code, ...) { heard = class_of(*code); }
  };
  MPI_Errhandler own = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(handler::hear, &own);
  MPI_Comm_set_errhandler(copy, own);
  MPI_Errhandler_free(&own);
  MPI_Send(&found, 1, MPI_INT, size, 0, copy);
  MPI_Comm_free_keyval(&key);
  MPI_Comm_free(&copy);
  expect(heard == MPI_ERR_RANK && deleted == 2);

  const auto free_own_key = [](MPI_Comm, int number, void*, void*) { return MPI_Comm_free_keyval(&number); };
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_own_key, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_WORLD, key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  expect(MPI_Comm_delete_attr(MPI_COMM_WORLD, key) == MPI_SUCCESS);
  expect(MPI_Comm_delete_attr(MPI_COMM_SELF, key) == MPI_SUCCESS);
}

// Rank 0 faces the other three.
void two_groups() {
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Group own = MPI_GROUP_NULL;
  const int first = 0;
  MPI_Comm_group(MPI_COMM_WORLD, &all);
  (rank == 0 ? MPI_Group_incl : MPI_Group_excl)(all, 1, &first, &own);
  std::array<MPI_Comm, 3> made{};
  auto& [half, both, merged] = made;
  MPI_Comm_create_group(MPI_COMM_WORLD, own, 5, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank == 0 ? 1 : 0, 5, &both);
  const int mine = rank + 10;
  int sum = 0;
  ints gathered(3, -1);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(&mine, &sum, 1, MPI_INT, MPI_SUM, both, &request);
  MPI_Gather(&rank, 1, MPI_INT, gathered.data(), 1, MPI_INT, rank == 0 ? MPI_ROOT : 0, both);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect(rank == 0 ? sum == 36 && gathered == ints{1, 2, 3} : sum == 10);
  MPI_Status status;
  if (rank == 3) MPI_Send(&mine, 1, MPI_INT, 0, 0, both);
  if (rank == 0) MPI_Recv(&sum, 1, MPI_INT, MPI_ANY_SOURCE, 0, both, &status), expect(status.MPI_SOURCE == 2);
  MPI_Intercomm_merge(both, rank == 0, &merged);
  MPI_Comm_rank(merged, &sum);
  expect(sum == below());
  for (MPI_Comm& each : made) MPI_Comm_free(&each);
  MPI_Group_free(&own);
  MPI_Group_free(&all);
}

// Along its first axis, a rank's two neighbors are one.
void grid() {
  std::array cube{0, 0, 0};
  MPI_Dims_create(5040, 3, cube.data());
  expect(cube == std::array{21, 16, 15});
  std::array sizes{0, 0};
  const std::array periodic{1, 0};
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Dims_create(size, 2, sizes.data());
  MPI_Cart_create(MPI_COMM_WORLD, 2, sizes.data(), periodic.data(), 0, &comm);
  const ints out{10 * rank, 10 * rank + 1, 10 * rank + 2, 10 * rank + 3};
  ints in(4, -1);
  MPI_Neighbor_alltoall(out.data(), 1, MPI_INT, in.data(), 1, MPI_INT, comm);
  const int across = 10 * (rank ^ 2);
  const int beside = 10 * (rank ^ 1);
  expect(in == (rank % 2 == 0 ? ints{across + 1, across, -1, beside + 2} : ints{across + 1, across, beside + 3, -1}));
  MPI_Comm_free(&comm);
}

// Its digits show the order of the operands.
void append_digits(void* in, void* in_and_out, int* count, MPI_Datatype* /*type*/) {
  for (int at = 0; at < 3 * *count; at += 3) {
    const int* const left = static_cast<int*>(in) + at;
    int* const right = static_cast<int*>(in_and_out) + at;
    right[0] += left[0] * right[2];
    right[2] *= left[2];
  }
}

}  // namespace

void datatypes() {
  arrays();
  records();
}

void communicators() {
  attributes_and_handlers();
  two_groups();
  grid();
}

void collectives() {
  MPI_Datatype gapped = alternate(2);
  MPI_Op append = MPI_OP_NULL;
  MPI_Op_create(append_digits, 0, &append);
  const ints digit{rank + 1, 0, 10};
  ints all(3, -1);
  ints before(3, -1);
  std::array<MPI_Request, 2> both{};
  MPI_Allreduce_init(digit.data(), all.data(), 1, gapped, append, MPI_COMM_WORLD, MPI_INFO_NULL, &both[0]);
  MPI_Exscan_init(digit.data(), before.data(), 1, gapped, append, MPI_COMM_WORLD, MPI_INFO_NULL, &both[1]);
  MPI_Op_free(&append);
  MPI_Type_free(&gapped);
  for (int round = 0; round < 2; ++round) {
    all[0] = 0;
    MPI_Start(&both[rank % 2 == 0 ? 0 : 1]);
    MPI_Start(&both[rank % 2 == 0 ? 1 : 0]);
    MPI_Waitall(2, both.data(), MPI_STATUSES_IGNORE);
    expect(all == ints{1234, -1, 10'000} && (rank != 3 || before == ints{123, -1, 1000}));
  }
  for (MPI_Request& each : both) MPI_Request_free(&each);

  ints parts{rank, 2 * rank, 3 * rank, 4 * rank};
  MPI_Reduce_scatter_block_c(MPI_IN_PLACE, parts.data(), 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  expect(parts[0] == 6 * (rank + 1));
  const ints ones(size, 1);
  const ints backwards{12, 8, 4, 0};
  const std::vector types(size, MPI_INT);
  parts.assign(size, rank);
  MPI_Alltoallw(MPI_IN_PLACE, nullptr, nullptr, nullptr, parts.data(), ones.data(), backwards.data(), types.data(),
                MPI_COMM_WORLD);
  expect(parts == ints{3, 2, 1, 0});
}

}  // namespace chapters
