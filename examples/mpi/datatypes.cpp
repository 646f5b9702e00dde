// Builds datatypes, and turns them into layouts: strided() while they are regular, and otherwise pieces().
#include <algorithm>
#include <array>
#include <climits>
#include <complex>
#include <cstddef>
#include <cstdlib>
#include <utility>

#include "session.hpp"

namespace sennit_mpi {
namespace {

// One more is left for the count of a call.
constexpr std::size_t max_type_axes = 4;

// a * b + c
std::ptrdiff_t checked(std::ptrdiff_t a, std::ptrdiff_t b, std::ptrdiff_t c = 0) {
  std::ptrdiff_t result = 0;
  const bool overflows = __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result);
  require(!overflows && result > -(PTRDIFF_MAX / 4) && result < PTRDIFF_MAX / 4, MPI_ERR_ARG,
          "the datatype covers more than 2^61 bytes");
  return result;
}

template <class Visit>
void visit_runs(const shape& memory, std::size_t axes, std::ptrdiff_t offset, Visit visit) {
  if (axes != 0) {
    const sennit::dimension& axis = memory.axes[axes - 1];
    for (std::size_t index = 0; index < axis.count; ++index) {
      visit_runs(memory, axes - 1, offset + static_cast<std::ptrdiff_t>(index * axis.stride), visit);
    }
  } else if (memory.runs.empty()) {
    visit(offset, memory.block);
  } else {
    for (const shape::run& each : memory.runs) visit(offset + each.offset, each.bytes);
  }
}

void append_runs(std::vector<shape::run>& runs, const shape& memory, std::ptrdiff_t start) {
  visit_runs(memory, memory.axes.size(), start, [&](std::ptrdiff_t offset, std::size_t bytes) {
    if (!runs.empty() && runs.back().offset + static_cast<std::ptrdiff_t>(runs.back().bytes) == offset) {
      runs.back().bytes += bytes;
    } else {
      runs.push_back({offset, bytes});
    }
  });
}

shape repeated(const shape& old, int count, std::ptrdiff_t stride) {
  require(count >= 0, MPI_ERR_COUNT, "a count is negative");
  if (count == 0 || old.size == 0) return {};
  shape made = old;
  if (count == 1) return made;
  const std::ptrdiff_t reach = checked(count - 1, stride);
  made.size = static_cast<std::size_t>(checked(count, static_cast<std::ptrdiff_t>(old.size)));
  made.lower_bound = checked(1, std::min<std::ptrdiff_t>(reach, 0), old.lower_bound);
  made.extent = checked(1, std::abs(reach), old.extent);
  if (old.runs.empty() && old.axes.empty() && std::cmp_equal(stride, old.block)) {
    made.block = made.size;
  } else if (old.runs.empty() && stride >= 0 && old.axes.size() < max_type_axes) {
    made.axes.push_back({.count = count, .stride = stride});
  } else {
    made.axes.clear();
    made.runs.clear();
    for (int index = 0; index < count; ++index) append_runs(made.runs, old, index * stride);
  }
  return made;
}

shape indexed(const shape& old, std::span<const int> blocks, const int* offsets) {
  shape made;
  std::ptrdiff_t upper_bound = 0;
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    require(blocks[index] >= 0, MPI_ERR_ARG, "a block's length is negative");
    const shape part = repeated(old, blocks[index], old.extent);
    if (part.size == 0) continue;
    const std::ptrdiff_t start = checked(offsets[index], old.extent);
    const std::ptrdiff_t low = start + part.lower_bound;
    made.lower_bound = made.size == 0 ? low : std::min(made.lower_bound, low);
    upper_bound = made.size == 0 ? low + part.extent : std::max(upper_bound, low + part.extent);
    made.size += static_cast<std::size_t>(checked(1, static_cast<std::ptrdiff_t>(part.size)));
    append_runs(made.runs, part, start);
  }
  made.extent = checked(-1, made.lower_bound, upper_bound);
  return made;
}

MPI_Datatype define(shape memory, bool committed = false) {
  datatype& made = state().types.make();
  made.dense = memory.runs.empty() && memory.axes.empty() && std::cmp_equal(memory.extent, memory.block);
  made.committed = committed;
  made.memory = std::move(memory);
  return made.handle;
}

template <class... Basic>
void define_each() {
  for (const std::size_t bytes : {sizeof(Basic)...}) {
    define({.size = bytes, .extent = static_cast<std::ptrdiff_t>(bytes), .block = bytes}, true);
  }
}

// The padding of the struct is no part of its data.
template <class Value>
void define_pair() {
  using pair = value_and_index<Value>;
  shape memory{.size = sizeof(Value) + sizeof(int), .extent = sizeof(pair), .block = sizeof(Value) + sizeof(int)};
  if (offsetof(pair, index) != sizeof(Value)) memory.runs = {{0, sizeof(Value)}, {offsetof(pair, index), sizeof(int)}};
  define(std::move(memory), true);
}

}  // namespace

// In the order of their handles.
void define_basic_types() {
  define_each<char, wchar_t, std::byte, std::byte, signed char, unsigned char, short, unsigned short, int, unsigned,
              long, unsigned long, long long, unsigned long long>();
  define_each<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t, std::int64_t,
              std::uint64_t, MPI_Aint, MPI_Offset, MPI_Count>();
  define_each<float, double, long double, bool, std::complex<float>, std::complex<double>, std::complex<long double>>();
  define_pair<float>();
  define_pair<double>();
  define_pair<long>();
  define_pair<int>();
  define_pair<short>();
  define_pair<long double>();
}

sennit::strided_layout typed_buffer::layout(std::vector<iovec>& list) const {
  const shape& memory = type.memory;
  if (bytes() == 0) return {};
  if (memory.runs.empty()) {
    std::array<sennit::dimension, max_type_axes + 1> axes{};
    *std::copy(memory.axes.begin(), memory.axes.end(), axes.begin()) = {.count = count, .stride = memory.extent};
    // As const, since a send's blocks may overlap.
    const sennit::blocks inner{.count = axes[0].count, .block = memory.block, .stride = axes[0].stride};
    const std::byte* first = base;
    return sennit::strided_layout(sennit::strided(first, inner, axes[1], axes[2], axes[3], axes[4]).start());
  }
  list.clear();
  list.reserve(count * memory.runs.size());
  for (std::ptrdiff_t index = 0; std::cmp_less(index, count); ++index) {
    for (const shape::run& each : memory.runs) list.push_back({base + index * memory.extent + each.offset, each.bytes});
  }
  return sennit::strided_layout(sennit::pieces(list).start());
}

void typed_buffer::pack(std::byte* out) const {
  std::vector<iovec> list;
  layout(list).start().read(out, bytes());
}

void typed_buffer::unpack(const std::byte* in) const {
  std::vector<iovec> list;
  layout(list).start().write(in, bytes());
}

}  // namespace sennit_mpi

using namespace sennit_mpi;

int MPI_Type_contiguous(int count, MPI_Datatype old, MPI_Datatype* made) {
  return guarded(__func__, [&] {
    const shape& element = datatype_of(old).memory;
    given(made) = define(repeated(element, count, element.extent));
  });
}

int MPI_Type_vector(int count, int block, int stride, MPI_Datatype old, MPI_Datatype* made) {
  return guarded(__func__, [&] {
    const shape& element = datatype_of(old).memory;
    require(block >= 0, MPI_ERR_ARG, "the block's length is negative");
    given(made) = define(repeated(repeated(element, block, element.extent), count, checked(stride, element.extent)));
  });
}

int MPI_Type_indexed(int count, const int blocks[], const int offsets[], MPI_Datatype old, MPI_Datatype* made) {
  return guarded(__func__, [&] {
    require(count >= 0, MPI_ERR_COUNT, "the count is negative");
    require(count == 0 || (blocks != nullptr && offsets != nullptr), MPI_ERR_ARG, "an array is null");
    given(made) = define(indexed(datatype_of(old).memory, {blocks, static_cast<std::size_t>(count)}, offsets));
  });
}

int MPI_Type_commit(MPI_Datatype* type) {
  return guarded(__func__, [&] { datatype_of(given(type)).committed = true; });
}

// Requests and other datatypes have copied what they need of it.
int MPI_Type_free(MPI_Datatype* type) {
  return guarded(__func__, [&] {
    datatype& freed = datatype_of(given(type));
    require(*type > MPI_LONG_DOUBLE_INT, MPI_ERR_TYPE, "the datatype is predefined");
    freed.memory = {};
    state().types.recycle(freed);
    *type = MPI_DATATYPE_NULL;
  });
}

int MPI_Type_size(MPI_Datatype type, int* bytes) {
  return guarded(__func__, [&] {
    const std::size_t size = datatype_of(type).memory.size;
    given(bytes) = size <= INT_MAX ? static_cast<int>(size) : MPI_UNDEFINED;
  });
}

int MPI_Get_count(const MPI_Status* status, MPI_Datatype type, int* count) {
  return guarded(__func__, [&] {
    const std::size_t bytes = given(status).sennit_bytes;
    const std::size_t size = datatype_of(type).memory.size;
    const bool whole = size != 0 && bytes % size == 0 && bytes / size <= INT_MAX;
    given(count) = bytes == 0 ? 0 : whole ? static_cast<int>(bytes / size) : MPI_UNDEFINED;
  });
}
