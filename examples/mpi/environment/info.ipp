// Info objects. A program may use them before MPI_Init and after MPI_Finalize.
#pragma once

#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "../core/entry.hpp"
#include "info.hpp"

namespace sennit_mpi {
namespace {

struct info_object final : with_handle<MPI_Info> {
  using with_handle::with_handle;

  hints content;
};

info_object& info_of(MPI_Info handle) {
  info_object* found = find<info_object>(handle);
  if (found == nullptr && handle == MPI_INFO_ENV) found = &predefine<info_object>(MPI_INFO_ENV);
  require(found != nullptr, MPI_ERR_INFO, "the info is null, freed or no info");
  return *found;
}

std::string_view info_key(const char* key) {
  require(key != nullptr && *key != '\0' && std::strlen(key) < MPI_MAX_INFO_KEY, MPI_ERR_INFO_KEY,
          "the key is null, empty or too long");
  return key;
}

// Also tells the program whether there is one.
const std::string* look_up(MPI_Info handle, const char* key, int* found) {
  const std::string* const value = info_of(handle).content.find(info_key(key));
  given(found) = value != nullptr;
  return value;
}

// The same before, during and after the job.
hints describe_environment(std::span<char*> words) {
  hints made;
  made.set("command", words.empty() ? program_invocation_name : words[0]);
  std::string arguments;
  for (std::size_t at = 1; at < words.size(); ++at) (arguments += at > 1 ? " " : "") += words[at];
  if (!arguments.empty()) made.set("argv", arguments.substr(0, MPI_MAX_INFO_VAL - 1));
  if (utsname system{}; uname(&system) == 0) {
    made.set("host", system.nodename);
    made.set("arch", system.machine);
  }
  if (std::array<char, MPI_MAX_INFO_VAL> folder{}; getcwd(folder.data(), folder.size()) != nullptr) {
    made.set("wdir", folder.data());
  }
  return made;
}

}  // namespace

const std::string* hints::find(std::string_view key) const noexcept {
  for (const entry& each : entries_) {
    if (each.first == key) return &each.second;
  }
  return nullptr;
}

void hints::set(std::string_view key, std::string_view value) {
  for (entry& each : entries_) {
    if (each.first == key) return static_cast<void>(each.second = value);
  }
  entries_.emplace_back(key, value);
}

void hints::erase(std::string_view key) {
  std::erase_if(entries_, [&](const entry& each) { return each.first == key; });
}

void hints::update(MPI_Info from) {
  if (from == MPI_INFO_NULL) return;
  const auto held = lock_timeless_state();
  for (const auto& [key, value] : info_of(from).content.entries()) set(key, value);
}

MPI_Info hints::publish() const {
  const auto held = lock_timeless_state();
  const ref<info_object> made = make<info_object>();
  made->content = *this;
  return made->publish();
}

void define_environment_info() {
  const auto held = lock_timeless_state();
  hints& content = info_of(MPI_INFO_ENV).content = describe_environment({});
  content.set("maxprocs", std::to_string(this_process().job.size()));
}

SENNIT_MPI_TIMELESS(MPI_Info_create, (MPI_Info* made), result_at(made).store(hints().publish()));
SENNIT_MPI_TIMELESS(MPI_Info_create_env, (int argc, char* argv[], MPI_Info* made),
                    result_at(made).store(describe_environment(array_of(argv, argv != nullptr ? argc : 0)).publish()));
SENNIT_MPI_TIMELESS(MPI_Info_dup, (MPI_Info info, MPI_Info* made),
                    result_at(made).store(info_of(info).content.publish()));
SENNIT_MPI_TIMELESS(MPI_Info_free, (MPI_Info* info), {
  require(given(info) != MPI_INFO_ENV, MPI_ERR_INFO, "the info is predefined");
  free_handle(info_of(*info), *info, MPI_INFO_NULL, MPI_ERR_INFO);
});

SENNIT_MPI_TIMELESS(MPI_Info_set, (MPI_Info info, const char* key, const char* value), {
  require(value != nullptr && std::strlen(value) <= MPI_MAX_INFO_VAL, MPI_ERR_INFO_VALUE,
          "the value is null or too long");
  info_of(info).content.set(info_key(key), value);
});
SENNIT_MPI_TIMELESS(MPI_Info_delete, (MPI_Info info, const char* key), {
  hints& content = info_of(info).content;
  require(content.find(info_key(key)) != nullptr, MPI_ERR_INFO_NOKEY, "the info has no such key");
  content.erase(key);
});

SENNIT_MPI_TIMELESS(MPI_Info_get_string, (MPI_Info info, const char* key, int* room, char* value, int* found), {
  require(given(room) >= 0, MPI_ERR_ARG, "the length is negative");
  const std::string* const text = look_up(info, key, found);
  if (text == nullptr) return;
  if (*room != 0) store_text(*text, value, *room);
  *room = length_of(*text) + 1;
});
SENNIT_MPI_TIMELESS(MPI_Info_get, (MPI_Info info, const char* key, int length, char* value, int* found), {
  require(length >= 0, MPI_ERR_ARG, "the length is negative");
  if (const std::string* const text = look_up(info, key, found)) store_text(*text, value, length + std::size_t{1});
});
SENNIT_MPI_TIMELESS(MPI_Info_get_valuelen, (MPI_Info info, const char* key, int* length, int* found), {
  if (const std::string* const text = look_up(info, key, found)) given(length) = length_of(*text);
});
SENNIT_MPI_TIMELESS(MPI_Info_get_nkeys, (MPI_Info info, int* keys),
                    given(keys) = length_of(info_of(info).content.entries()));
SENNIT_MPI_TIMELESS(MPI_Info_get_nthkey, (MPI_Info info, int index, char* key), {
  const std::vector<hints::entry>& entries = info_of(info).content.entries();
  require(index >= 0 && index < length_of(entries), MPI_ERR_ARG, "the info has no key with that index");
  store_text(entries[index].first, key, MPI_MAX_INFO_KEY);
});

}  // namespace sennit_mpi
