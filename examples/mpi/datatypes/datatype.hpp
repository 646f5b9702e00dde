// A datatype is a tree. Each node repeats a list of members, and the leaves are the basic types. Its sizes, its bounds
// and whether a grid describes it are worked out once, when it is made.
#pragma once

#include <sys/uio.h>

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "../communicators/attributes.hpp"
#include "../core/arguments.hpp"
#include "../core/process.hpp"
#include "run.hpp"

namespace sennit_mpi {

// What the bytes of a predefined type mean.
enum class family : std::uint8_t {
  derived,
  opaque,  // no operator takes it
  signed_integer,
  unsigned_integer,
  logical,
  real,
  long_double,
  complex,
  long_double_complex,
  pair,  // a value and an index, which are its two members
};

// A block of bytes, repeated along as many axes as sennit::strided has.
struct grid {
  struct axis {
    MPI_Count count = 1;
    MPI_Aint stride = 0;

    bool operator==(const axis&) const = default;
  };

  // Nothing if that needs a negative stride or one more axis.
  [[nodiscard]] std::optional<grid> repeated(MPI_Count count, MPI_Aint stride) const noexcept;

  MPI_Aint offset = 0;
  MPI_Count block = 0;
  std::size_t depth = 0;
  std::array<axis, 5> axes{};  // innermost first
};

// The arguments of the constructor that made a datatype, as MPI_Type_get_contents gives them back.
struct datatype;
struct recipe {
  int combiner = MPI_COMBINER_NAMED;
  std::vector<int> integers{};
  std::vector<MPI_Aint> addresses{};
  std::vector<MPI_Count> large_counts{};
  std::vector<ref<datatype>> types{};
};

using piece_list = std::shared_ptr<const std::vector<iovec>>;

struct datatype final : with_handle<MPI_Datatype> {
  // `count` elements of `type`, one extent apart.
  struct member {
    MPI_Aint offset;
    MPI_Count count;
    ref<datatype> type;
  };

  using with_handle::with_handle;

  [[nodiscard]] MPI_Aint extent() const noexcept { return upper - lower; }
  [[nodiscard]] bool is_basic() const noexcept { return kind != family::derived && kind != family::pair; }
  [[nodiscard]] bool is_one_run() const noexcept { return regular && regular->depth == 0; }
  // Nothing if no grid describes that many elements.
  [[nodiscard]] std::optional<grid> grid_of(MPI_Count count) const noexcept {
    return regular ? regular->repeated(count, extent()) : std::nullopt;
  }
  // The program cannot free it.
  [[nodiscard]] bool is_permanent() const noexcept { return kind != family::derived; }

  // Works out all else from `members`, `repeats` and `stride`.
  void measure();
  void set_bounds(MPI_Aint new_lower, MPI_Aint new_extent);
  // Rounds the extent up as a C compiler does for a struct.
  void pad();

  bool committed = false;
  bool dense = false;  // any number of its elements are one run, which starts at `true_lower`
  MPI_Count size = 0;
  MPI_Aint true_lower = 0;
  MPI_Aint true_upper = 0;
  MPI_Aint lower = 0;
  MPI_Aint upper = 0;
  bool resized = false;  // it, or a member, has bounds that the program set
  MPI_Aint alignment = 1;
  MPI_Count basic_elements = 0;
  MPI_Count external_size = 0;  // in external32
  family kind = family::derived;
  const datatype* element = nullptr;  // the predefined type that it is made of, if that is only one
  std::optional<grid> regular;

  std::vector<member> members;
  MPI_Count repeats = 1;
  MPI_Aint stride = 0;

  recipe origin;
  std::string name;
  attributes cached;

  // The pieces of the last buffer of this type that needed a list. Programs mostly pass the same buffer again.
  struct {
    const void* base = nullptr;
    MPI_Count count = 0;
    piece_list list;
  } last_use;
};

[[nodiscard]] inline datatype& datatype_of(MPI_Datatype handle) {
  datatype* const found = find<datatype>(handle);
  if (found == nullptr) [[unlikely]] {
    static_cast<void>(this_process());
    fail(MPI_ERR_TYPE, "the datatype is null, freed or no datatype");
  }
  return *found;
}

// Calls visit(offset, bytes) for the runs of `count` elements, in the order of the type map.
template <class Visit>
void for_each_run(const datatype& type, MPI_Count count, MPI_Aint origin, Visit&& visit) {
  if (type.size == 0 || count == 0) return;
  if (type.dense) return visit(origin + type.true_lower, count * type.size);
  for (; count != 0; --count, origin += type.extent()) {
    if (type.is_one_run()) {
      visit(origin + type.true_lower, type.size);
      continue;
    }
    for (MPI_Count repeat = 0; repeat < type.repeats; ++repeat) {
      for (const datatype::member& each : type.members) {
        for_each_run(*each.type, each.count, origin + repeat * type.stride + each.offset, visit);
      }
    }
  }
}

// The same as a list, in which adjacent runs are one.
[[nodiscard]] std::vector<run> runs_of(const datatype& type, MPI_Count count, MPI_Aint origin);

// The lowest offset that `count` elements touch, and the bytes from there to past the highest.
[[nodiscard]] run reach_of(const datatype& type, MPI_Count count);

// Both give MPI_UNDEFINED for an amount that ends inside a basic element.
[[nodiscard]] MPI_Count basic_elements_in(const datatype& type, MPI_Count bytes) noexcept;
[[nodiscard]] MPI_Count bytes_of_basic_elements(const datatype& type, MPI_Count elements) noexcept;

void define_datatypes();

}  // namespace sennit_mpi
