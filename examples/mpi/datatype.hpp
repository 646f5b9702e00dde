// A datatype as the memory that it covers, and a buffer of such elements as data that sennit takes.
#pragma once

#include <sennit/iov/layouts.hpp>

#include <sys/uio.h>

#include <cstddef>
#include <span>
#include <vector>

#include "handles.hpp"

namespace sennit_mpi {

// In bytes. A regular shape is a block at offset 0, repeated along up to four axes; any other is a list of runs.
struct shape {
  struct run {
    std::ptrdiff_t offset;
    std::size_t bytes;
  };

  std::size_t size = 0;
  std::ptrdiff_t lower_bound = 0;
  std::ptrdiff_t extent = 0;
  std::size_t block = 0;
  std::vector<sennit::dimension> axes{};  // innermost first
  std::vector<run> runs{};                // empty if it is regular
};

struct datatype : object {
  bool dense = false;  // any number of its elements are one run
  bool committed = false;
  shape memory;
};

template <class Value>
struct value_and_index {
  Value value;
  int index;
};

// The buffer of a call.
struct typed_buffer {
  std::byte* base;
  std::size_t count;
  const datatype& type;

  [[nodiscard]] std::size_t bytes() const noexcept { return count * type.memory.size; }

  // It may borrow `list`.
  [[nodiscard]] sennit::strided_layout layout(std::vector<iovec>& list) const;
  void pack(std::byte* out) const;
  void unpack(const std::byte* in) const;

  // Calls `use` with a span, which has the library's quickest paths, or else with a layout.
  template <class Use>
  [[gnu::always_inline]] auto as_data(std::vector<iovec>& list, Use use) const {
    if (type.dense) [[likely]] {
      return use(std::span(base, bytes()));
    }
    return use(typed_buffer(*this).layout(list));  // of a copy, so that the usual case stays in registers
  }
};

void define_basic_types();

}  // namespace sennit_mpi
