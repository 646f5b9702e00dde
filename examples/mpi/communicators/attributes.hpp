// The values that a program caches on a communicator, a datatype or a window.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "../core/handles.hpp"

namespace sennit_mpi {

enum class attribute_holder : std::uint8_t { communicator, datatype, window };

// The program knows it by its number. The callbacks take the number of the holder's handle.
struct attribute_key final : with_handle<attribute_key*> {
  attribute_holder holder = attribute_holder::communicator;
  std::function<int(std::uintptr_t from, void* value, void*& copy, int& keeps)> on_copy;
  std::function<int(std::uintptr_t from, void* value)> on_delete;
};

// A callback may set and delete other attributes of its holder. Its failure is thrown, and leaves the value set.
class attributes {
 public:
  [[nodiscard]] bool get(const attribute_key& key, void*& value) const noexcept;
  void set(void* holder, attribute_key& key, void* value);
  void erase(void* holder, const attribute_key& key);
  // The last that was set goes first.
  void clear(void* holder);
  // If a callback fails, the copies that were made are deleted.
  void copy_to(void* holder, attributes& copies, void* new_holder) const;

 private:
  struct entry {
    ref<attribute_key> key;
    void* value;
  };

  std::vector<entry> entries_;
};

// The attributes of a window that the library sets. False for any other key.
[[nodiscard]] bool get_window_fact(MPI_Win handle, int key, void*& value);
[[nodiscard]] attributes& attributes_of(MPI_Win handle);

}  // namespace sennit_mpi
