// The tour of communicators and collectives.
#include <array>
#include <complex>
#include <cstdint>
#include <initializer_list>

#include "tour.hpp"

namespace tour {
namespace {

// `type` covers at most three ints. The other side of each call is plain ints, `width` to an element.
void move_data(MPI_Comm comm, MPI_Datatype type, int width, bool in_place) {
  int me = 0;
  int ranks = 0;
  MPI_Comm_rank(comm, &me);
  MPI_Comm_size(comm, &ranks);
  const int root = ranks / 2;
  const ints out = counting(15 * ranks, 1000 * me);
  ints counts;
  ints offsets;
  ints pair_counts;
  for (int each = 0; each < ranks; ++each) {
    counts.push_back((each + 1) % 3);
    offsets.push_back(3 * (ranks - 2 - each));
    pair_counts.push_back((each + me) % 3);
  }
  const int mine = (me + 1) % 3 * width;
  const void* from = in_place ? MPI_IN_PLACE : out.data();
  const void* from_at_root = me == root ? from : out.data();
  const auto run = [&](const char* name, auto call) {
    ints data = counting(15 * ranks, -1000 * (me + 1));
    call(&data[9]);
    show(name, data);
  };
  const auto to = [&](int* data) { return in_place && me == root ? MPI_IN_PLACE : data; };
  run("bcast", [&](int* in) { MPI_Bcast(in, 2, type, root, comm); });
  run("gather", [&](int* in) { MPI_Gather(from_at_root, 2 * width, MPI_INT, in, 2, type, root, comm); });
  run("gatherv",
      [&](int* in) { MPI_Gatherv(from_at_root, mine, MPI_INT, in, counts.data(), offsets.data(), type, root, comm); });
  run("scatter", [&](int* in) { MPI_Scatter(out.data(), 2 * width, MPI_INT, to(in), 2, type, root, comm); });
  run("scatterv",
      [&](int* in) { MPI_Scatterv(&out[9], counts.data(), offsets.data(), type, to(in), mine, MPI_INT, root, comm); });
  run("allgather", [&](int* in) { MPI_Allgather(from, 2 * width, MPI_INT, in, 2, type, comm); });
  run("allgatherv",
      [&](int* in) { MPI_Allgatherv(from, mine, MPI_INT, in, counts.data(), offsets.data(), type, comm); });
  run("alltoall", [&](int* in) { MPI_Alltoall(from, 2 * width, MPI_INT, in, 2, type, comm); });
  run("alltoallv", [&](int* in) {
    MPI_Alltoallv(in_place ? from : &out[9], pair_counts.data(), offsets.data(), type, in, pair_counts.data(),
                  offsets.data(), type, comm);
  });
}

// The values are small, so that no order of the operations can round or overflow.
template <class T>
void reduce_numbers(MPI_Datatype type, std::initializer_list<MPI_Op> ops, int least = 0) {
  for (const MPI_Op op : ops) {
    std::array<T, 3> out{};
    for (int at = 0; at < 3; ++at) {
      const int value = least + (rank + at) % (at + 2);
      out[static_cast<std::size_t>(at)] = static_cast<T>(value);
    }
    std::array<std::array<T, 3>, 3> in{{{}, out, {}}};
    MPI_Reduce(out.data(), in[0].data(), 3, type, op, size - 1, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, in[1].data(), 3, type, op, MPI_COMM_WORLD);
    MPI_Scan(out.data(), in[2].data(), 3, type, op, MPI_COMM_WORLD);
    ints all;
    for (const auto& result : in) {
      for (const T each : result) all.push_back(static_cast<int>(each));
    }
    show("reduced", all);
  }
}

template <class T>
void reduce_integers(MPI_Datatype type, int least = 0) {
  reduce_numbers<T>(
      type, {MPI_MAX, MPI_MIN, MPI_SUM, MPI_PROD, MPI_LAND, MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR}, least);
}

template <class T>
void reduce_pairs(MPI_Datatype type) {
  struct pair {
    T value;
    int index;
  };
  for (const MPI_Op op : {MPI_MAXLOC, MPI_MINLOC}) {
    const std::array<pair, 2> out{{{static_cast<T>(rank % 2), rank}, {static_cast<T>(-rank), size - rank}}};
    std::array<pair, 2> in{};
    MPI_Reduce(out.data(), in.data(), 2, type, op, 0, MPI_COMM_WORLD);
    MPI_Bcast(in.data(), 2, type, 0, MPI_COMM_WORLD);
    say("located", in[0].value, in[0].index, in[1].value, in[1].index);
  }
}

void reductions() {
  reduce_integers<std::int8_t>(MPI_INT8_T, -1);
  reduce_integers<unsigned char>(MPI_UNSIGNED_CHAR);
  reduce_integers<short>(MPI_SHORT, -1);
  reduce_integers<int>(MPI_INT, -1);
  reduce_integers<unsigned>(MPI_UNSIGNED);
  reduce_integers<long long>(MPI_LONG_LONG, -1);
  reduce_integers<std::uint64_t>(MPI_UINT64_T);
  reduce_numbers<float>(MPI_FLOAT, {MPI_MAX, MPI_MIN, MPI_SUM, MPI_PROD}, -1);
  reduce_numbers<double>(MPI_DOUBLE, {MPI_MAX, MPI_MIN, MPI_SUM, MPI_PROD}, -1);
  reduce_numbers<long double>(MPI_LONG_DOUBLE, {MPI_MAX, MPI_SUM}, -1);
  reduce_numbers<bool>(MPI_C_BOOL, {MPI_LAND, MPI_LOR, MPI_LXOR});
  reduce_numbers<unsigned char>(MPI_BYTE, {MPI_BAND, MPI_BOR, MPI_BXOR});
  reduce_pairs<float>(MPI_FLOAT_INT);
  reduce_pairs<double>(MPI_DOUBLE_INT);
  reduce_pairs<long>(MPI_LONG_INT);
  reduce_pairs<int>(MPI_2INT);
  reduce_pairs<short>(MPI_SHORT_INT);
  reduce_pairs<long double>(MPI_LONG_DOUBLE_INT);
  std::complex<double> product(1, rank + 1);
  MPI_Allreduce(MPI_IN_PLACE, &product, 1, MPI_C_DOUBLE_COMPLEX, MPI_PROD, MPI_COMM_WORLD);
  say("complex", product.real() + 0.5, product.imag() + 0.5);
  ints many = counting(100'003, rank);
  MPI_Reduce(rank == 0 ? MPI_IN_PLACE : many.data(), rank == 0 ? many.data() : nullptr, 100'003, MPI_INT, MPI_SUM, 0,
             MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, many.data(), 100'003, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  show("many", many);
}

}  // namespace

void collectives() {
  MPI_Datatype gapped = MPI_DATATYPE_NULL;
  MPI_Type_vector(2, 1, 2, MPI_INT, &gapped);
  MPI_Type_commit(&gapped);
  MPI_Comm some = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank == 1 ? MPI_UNDEFINED : rank % 2, -rank, &some);
  say("left out", some == MPI_COMM_NULL);
  for (const bool in_place : {false, true}) {
    move_data(MPI_COMM_WORLD, MPI_INT, 1, in_place);
    move_data(MPI_COMM_WORLD, gapped, 2, in_place);
    if (some != MPI_COMM_NULL) move_data(some, MPI_INT, 1, in_place);
  }
  if (some != MPI_COMM_NULL) MPI_Comm_free(&some);
  MPI_Type_free(&gapped);
  reductions();
}

}  // namespace tour
