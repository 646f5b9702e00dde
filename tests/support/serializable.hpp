// A recursive type with every kind of part that the reader of serialized values has to guard.
#pragma once

#include <sennit/serialize.hpp>

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace sennit::test {

// NOLINTBEGIN(misc-non-private-member-variables-in-classes)
struct tree {
  std::map<std::string, std::vector<int>> table;
  std::vector<tree> children;
  std::variant<std::monostate, std::array<bool, 2>, std::optional<std::string>> choice;
  std::unique_ptr<std::array<std::uint64_t, 4>> owned;
  std::shared_ptr<tree> shared;
  std::weak_ptr<tree> parent;
  std::shared_ptr<std::string> text;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(table, children, choice, owned, shared, parent, text);
  }
};
// NOLINTEND(misc-non-private-member-variables-in-classes)

}  // namespace sennit::test
