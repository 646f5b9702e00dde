// Attribute caching, for all three kinds of object.
#pragma once

#include <climits>
#include <cstdlib>

#include "../core/entry.hpp"
#include "../datatypes/datatype.hpp"
#include "communicator.hpp"

namespace sennit_mpi {
namespace {

constexpr attribute_holder holder_for(MPI_Comm /*handle*/) noexcept { return attribute_holder::communicator; }
constexpr attribute_holder holder_for(MPI_Datatype /*handle*/) noexcept { return attribute_holder::datatype; }
constexpr attribute_holder holder_for(MPI_Win /*handle*/) noexcept { return attribute_holder::window; }

using sennit_mpi::attributes_of;
attributes& attributes_of(MPI_Comm handle) { return communicator_of(handle).cached; }
attributes& attributes_of(MPI_Datatype handle) { return datatype_of(handle).cached; }

template <class Handle>
attribute_key& key_of(int number) {
  attribute_key* const found = find<attribute_key>(handle_for<attribute_key*>(number));
  require(found != nullptr && found->holder == holder_for(Handle{}), MPI_ERR_KEYVAL,
          "the key is predefined, freed or for another kind of object");
  return *found;
}

// The ABI's null callbacks are null pointers, and its duplicating callback is the address 1.
template <class Handle>
int create_key(int (*copy)(Handle, int, void*, void*, void*, int*), int (*erase)(Handle, int, void*, void*),
               void* state) {
  const ref<attribute_key> made = make<attribute_key>();
  const auto number = static_cast<int>(made->number());
  made->holder = holder_for(Handle{});
  made->on_copy = [=](std::uintptr_t from, void* value, void*& result, int& keeps) -> int {
    if (number_of(copy) > 1) return copy(handle_for<Handle>(from), number, state, value, &result, &keeps);
    result = value;
    keeps = copy != nullptr;
    return MPI_SUCCESS;
  };
  made->on_delete = [=](std::uintptr_t from, void* value) -> int {
    return erase != nullptr ? erase(handle_for<Handle>(from), number, value, state) : MPI_SUCCESS;
  };
  made->add_name();
  return number;
}

template <class Handle>
void free_key(int& number) {
  attribute_key& key = key_of<Handle>(number);
  // Libraries free their key in its own delete callback, once for each attribute that still has it.
  if (key.names() != 0) key.drop_name();
  number = MPI_KEYVAL_INVALID;
}

// Null if the fact is unknown.
int* communicator_fact(int key) {
  static int tag_limit = INT_MAX;
  static int host = MPI_PROC_NULL;
  static int any_does_io = MPI_ANY_SOURCE;
  static int clock_is_global = 0;
  static const char* const typed_program = std::getenv("SENNIT_MPI_APPNUM");
  static int program = typed_program != nullptr ? std::atoi(typed_program) : 0;
  switch (key) {
    case MPI_TAG_UB: return &tag_limit;
    case MPI_HOST: return &host;
    case MPI_IO: return &any_does_io;
    case MPI_WTIME_IS_GLOBAL: return &clock_is_global;
    case MPI_LASTUSEDCODE: return &last_used_code();
    case MPI_APPNUM: return typed_program != nullptr ? &program : nullptr;
    default: return nullptr;
  }
}

template <class Handle>
bool get_attribute(Handle handle, int key, void* place) {
  const attributes& cached = attributes_of(handle);
  void* value = nullptr;
  bool found = false;
  if constexpr (std::same_as<Handle, MPI_Win>) found = get_window_fact(handle, key, value);
  if (std::same_as<Handle, MPI_Comm> && key >= MPI_TAG_UB && key <= MPI_UNIVERSE_SIZE) {
    found = (value = communicator_fact(key)) != nullptr;
  } else if (!found) {
    found = cached.get(key_of<Handle>(key), value);
  }
  if (found) store_pointer(place, value);
  return found;
}

template <class Handle>
void set_attribute(Handle handle, int key, void* value) {
  attributes_of(handle).set(handle, key_of<Handle>(key), value);
}

template <class Handle>
void delete_attribute(Handle handle, int key) {
  attributes_of(handle).erase(handle, key_of<Handle>(key));
}

}  // namespace

bool attributes::get(const attribute_key& key, void*& value) const noexcept {
  for (const entry& each : entries_) {
    if (&*each.key == &key) return value = each.value, true;
  }
  return false;
}

void attributes::set(void* holder, attribute_key& key, void* value) {
  const ref<attribute_key> held = key;
  erase(holder, key);
  entries_.push_back({key, value});
}

void attributes::erase(void* holder, const attribute_key& key) {
  void* value = nullptr;
  if (!get(key, value)) return;
  const ref<attribute_key> held = const_cast<attribute_key&>(key);
  const int code = key.on_delete(number_of(holder), value);
  require(code == MPI_SUCCESS, code, "an attribute's delete callback has failed");
  std::erase_if(entries_, [&](const entry& each) { return &*each.key == &key; });
}

void attributes::clear(void* holder) {
  while (!entries_.empty()) erase(holder, *entries_.back().key);
}

void attributes::copy_to(void* holder, attributes& copies, void* new_holder) const {
  for (const entry& each : std::vector(entries_)) {
    void* copy = nullptr;
    int keeps = 0;
    if (const int code = each.key->on_copy(number_of(holder), each.value, copy, keeps); code != MPI_SUCCESS) {
      copies.clear(new_holder);
      fail(code, "an attribute's copy callback has failed");
    }
    if (keeps != 0) copies.entries_.push_back({each.key, copy});
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SENNIT_MPI_ATTRIBUTE_CALLS(Kind, Handle, on)                                                                \
  SENNIT_MPI(Kind##_create_keyval,                                                                                  \
             (Kind##_copy_attr_function * on_copy, Kind##_delete_attr_function * on_delete, int* key, void* state), \
             no_object, result_at(key).store(create_key(on_copy, on_delete, state)));                               \
  SENNIT_MPI(Kind##_free_keyval, (int* key), no_object, free_key<Handle>(given(key)));                              \
  SENNIT_MPI(Kind##_set_attr, (Handle handle, int key, void* value), on, set_attribute(handle, key, value));        \
  SENNIT_MPI(Kind##_get_attr, (Handle handle, int key, void* address_of_value, int* found), on,                     \
             given(found) = get_attribute(handle, key, address_of_value));                                          \
  SENNIT_MPI(Kind##_delete_attr, (Handle handle, int key), on, delete_attribute(handle, key))
// NOLINTEND(bugprone-macro-parentheses)

SENNIT_MPI_ATTRIBUTE_CALLS(MPI_Comm, MPI_Comm, handle);
SENNIT_MPI_ATTRIBUTE_CALLS(MPI_Type, MPI_Datatype, no_object);
SENNIT_MPI_ATTRIBUTE_CALLS(MPI_Win, MPI_Win, handle);

// MPI 1's names.
SENNIT_MPI(MPI_Keyval_create, (MPI_Copy_function* on_copy, MPI_Delete_function* on_delete, int* key, void* state),
           no_object, result_at(key).store(create_key(on_copy, on_delete, state)));
SENNIT_MPI(MPI_Keyval_free, (int* key), no_object, free_key<MPI_Comm>(given(key)));
SENNIT_MPI(MPI_Attr_put, (MPI_Comm comm, int key, void* value), comm, set_attribute(comm, key, value));
SENNIT_MPI(MPI_Attr_get, (MPI_Comm comm, int key, void* address_of_value, int* found), comm,
           given(found) = get_attribute(comm, key, address_of_value));
SENNIT_MPI(MPI_Attr_delete, (MPI_Comm comm, int key), comm, delete_attribute(comm, key));

}  // namespace sennit_mpi
