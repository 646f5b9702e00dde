// A server's procedures, with their types erased, by key.
#pragma once

#include <sennit/rpc/incoming_call.hpp>

#include <algorithm>
#include <memory>
#include <string_view>
#include <vector>

namespace sennit::detail {

class definition : public std::enable_shared_from_this<definition> {
 public:
  definition() = default;
  definition(const definition&) = delete;
  definition& operator=(const definition&) = delete;
  virtual ~definition() = default;

  // `head` is the call's, and at least call_head_bytes long. If it has all of the arguments, this runs the handler and
  // returns null. Otherwise it returns the place for the body.
  [[nodiscard]] virtual std::unique_ptr<landing> start(incoming_call& call, bytes_view head) = 0;
};

class definition_table {
 public:
  [[gnu::cold]] void add(std::string_view name, std::uint64_t key, std::shared_ptr<definition> made) {
    if (has_name(key)) fail(errc::invalid_argument, {"define: \"", name, "\" is defined already"});
    entries_.insert(first_from(key), {key, std::move(made)});
  }

  [[nodiscard, gnu::always_inline]] definition* find(std::uint64_t key) const noexcept {
    const auto found = first_from(key);
    return found != entries_.end() && found->key == key ? found->handler.get() : nullptr;
  }

  [[nodiscard]] bool has_name(std::uint64_t key) const noexcept {
    const auto found = first_from(key >> 32 << 32);
    return found != entries_.end() && same_name(found->key, key);
  }

 private:
  struct entry {
    std::uint64_t key;
    std::shared_ptr<definition> handler;
  };

  [[nodiscard, gnu::always_inline]] std::vector<entry>::const_iterator first_from(std::uint64_t key) const noexcept {
    return std::partition_point(entries_.begin(), entries_.end(), [&](const entry& each) { return each.key < key; });
  }

  std::vector<entry> entries_;  // sorted
};

}  // namespace sennit::detail
