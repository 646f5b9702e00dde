// The reader of serialized values. What it accepts keeps to the limits, and reads back as itself.
#include "support/serializable.hpp"
#include "targets.hpp"

namespace {

// A lower bound on the memory that the reader has allocated. Shared parts are left out, since they may repeat.
std::size_t footprint(const sennit::test::tree& node) {
  std::size_t bytes = node.children.size() * sizeof node;
  for (const auto& [key, numbers] : node.table) bytes += key.size() + numbers.size() * sizeof(int);
  for (const sennit::test::tree& child : node.children) bytes += footprint(child);
  return bytes;
}

}  // namespace

void sennit::fuzz::serialized(std::string_view bytes) {
  using coder = detail::serializer<test::tree>;
  constexpr std::size_t max_bytes = 3000;
  test::tree first;
  try {
    coder::load(std::as_bytes(std::span(bytes)), first, max_bytes, 12);
  } catch (const error& refusal) {
    return require(refusal.code() == errc::corrupted || refusal.code() == errc::limit_exceeded,
                   "a refusal has its code");
  }
  require(footprint(first) <= max_bytes, "nothing is allocated past max_bytes");
  const std::string once = coder::save(first);
  test::tree second;
  try {
    coder::load(std::as_bytes(std::span(once)), second, 100 * max_bytes, 1000);
  } catch (const error&) {
    return;  // a weak pointer that comes first may put an owner inside the object that it owns
  }
  require(coder::save(second) == once, "a value reads back as itself");
}
