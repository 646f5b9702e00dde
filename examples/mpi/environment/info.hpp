// Info objects, and the hints that other objects keep. The library acts on few hints, but gives back all that it got.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../core/handles.hpp"

namespace sennit_mpi {

class hints {
 public:
  using entry = std::pair<std::string, std::string>;

  // In the order in which their keys were first set.
  [[nodiscard]] const std::vector<entry>& entries() const noexcept { return entries_; }
  // Null if it is not set.
  [[nodiscard]] const std::string* find(std::string_view key) const noexcept;
  [[nodiscard]] bool is_true(std::string_view key) const noexcept {
    return find(key) != nullptr && *find(key) == "true";
  }

  void set(std::string_view key, std::string_view value);
  void erase(std::string_view key);
  // Sets all that the info has. It may be MPI_INFO_NULL.
  void update(MPI_Info from);
  // A new info object.
  [[nodiscard]] MPI_Info publish() const;

 private:
  std::vector<entry> entries_;
};

[[nodiscard]] inline hints hints_in(MPI_Info info) {
  hints found;
  found.update(info);
  return found;
}

void define_environment_info();

}  // namespace sennit_mpi
