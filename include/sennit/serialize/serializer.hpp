// Values to bytes and back. The standard library's types are included, so that a signature can name any of them.
#pragma once

#include <sennit/serialize/reader.hpp>
#include <sennit/serialize/writer.hpp>

#include <cereal/types/array.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/deque.hpp>
#include <cereal/types/list.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/tuple.hpp>
#include <cereal/types/unordered_map.hpp>
#include <cereal/types/unordered_set.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>

#include <exception>
#include <new>
#include <string>

CEREAL_SETUP_ARCHIVE_TRAITS(sennit::detail::archive_reader, sennit::detail::archive_writer)

namespace sennit::detail {

template <class T>
struct serializer {
  [[nodiscard]] static std::string save(const T& value) {
    archive_writer out;
    out(value);
    return out.finish();
  }

  // Throws errc::corrupted or errc::limit_exceeded, and then leaves `value` valid but unspecified.
  static void load(bytes_view bytes, T& value, std::size_t max_bytes, std::size_t max_depth) {
    archive_reader in(bytes, max_bytes, max_depth);
    try {
      in(value);
    } catch (const error&) {
      throw;
    } catch (const std::bad_alloc&) {
      fail(errc::limit_exceeded, {"there is no memory for a serialized value"});
    } catch (const std::exception& failure) {
      archive_reader::refuse(failure.what());
    }
    in.finish();
  }
};

}  // namespace sennit::detail
