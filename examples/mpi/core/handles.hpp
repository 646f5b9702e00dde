// Handles and the objects behind them. A handle is an index into the table of its kind, so a wrong one is found and not
// followed, and the ABI's small constants are simply the first slots.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "../mpi.h"

// MPI's counts and ranks are signed. Each is checked where it enters the library, and indexes freely after that.
#pragma GCC diagnostic ignored "-Wsign-conversion"

namespace sennit_mpi {

// For what must still be there when a program calls MPI from a static destructor.
template <class T>
union immortal {
  constexpr immortal() : value() {}
  immortal(const immortal&) = delete;
  immortal& operator=(const immortal&) = delete;
  ~immortal() {}  // NOLINT(modernize-use-equals-default): that would be deleted

  T value;
};

template <class Handle>
[[nodiscard]] std::uintptr_t number_of(Handle handle) noexcept {
  return reinterpret_cast<std::uintptr_t>(handle);
}

template <class Handle>
[[nodiscard]] Handle handle_for(std::uintptr_t number) noexcept {
  return reinterpret_cast<Handle>(number);
}

class object;

class handle_table {
 public:
  // The ABI keeps the numbers below this for predefined handles.
  static constexpr std::size_t first_free = 4096;

  [[nodiscard]] object* find(std::uintptr_t number) const noexcept {
    return number < slots_.size() ? slots_[number] : nullptr;
  }
  [[nodiscard]] std::size_t size() const noexcept { return slots_.size(); }

  // With 0, it chooses the number.
  [[nodiscard]] std::uintptr_t insert(object& made, std::uintptr_t number);
  void erase(std::uintptr_t number) noexcept;

 private:
  std::vector<object*> slots_;
  std::vector<std::uintptr_t> spare_;  // has room for every slot
};

template <class Handle>
inline constinit immortal<handle_table> table_of;

// It lives while the program has a handle on it or the library a ref<>, and keeps its number that long.
class object {
 public:
  object(const object&) = delete;
  object& operator=(const object&) = delete;
  virtual ~object() { table_.erase(number_); }

  [[nodiscard]] std::uintptr_t number() const noexcept { return number_; }
  [[nodiscard]] bool predefined() const noexcept { return number_ < handle_table::first_free; }
  // How many handles the program has yet to free.
  [[nodiscard]] std::size_t names() const noexcept { return names_; }

  void hold() noexcept { ++holds_; }
  void release() noexcept {
    if (--holds_ == 0) [[unlikely]] {
      destroy();
    }
  }
  void add_name() noexcept { ++names_, hold(); }
  void drop_name() noexcept {
    if (!predefined()) --names_, release();
  }

  // Gives up whatever keeps the transports open. MPI_Finalize does this to all that the program has not freed.
  virtual void shut() {}

 protected:
  object(handle_table& table, std::uintptr_t number) : table_(table), number_(table.insert(*this, number)) {}

 private:
  void destroy() noexcept;

  handle_table& table_;
  std::uintptr_t number_;
  std::size_t holds_ = 0;
  std::size_t names_ = 0;
};

template <class Handle, class Base = object>
class with_handle : public Base {
 public:
  using handle_type = Handle;

  explicit with_handle(Handle fixed = {}) : Base(table_of<Handle>.value, number_of(fixed)) {}

  [[nodiscard]] Handle handle() const noexcept { return handle_for<Handle>(this->number()); }
  // The program's handle, which it must free.
  [[nodiscard]] Handle publish() noexcept { return this->add_name(), handle(); }
};

template <class Object>
[[nodiscard]] Object* find(typename Object::handle_type handle) noexcept {
  return static_cast<Object*>(table_of<typename Object::handle_type>.value.find(number_of(handle)));
}

// Counting is not atomic, since threads are in the library one at a time.
template <class Object>
class ref {
 public:
  ref() = default;
  ref(Object& target) noexcept : target_(&target) { target.hold(); }  // NOLINT(google-explicit-constructor)
  ref(const ref& other) noexcept : target_(other.target_) {
    if (target_ != nullptr) target_->hold();
  }
  ref(ref&& other) noexcept : target_(std::exchange(other.target_, nullptr)) {}
  ref& operator=(ref other) noexcept {
    std::swap(target_, other.target_);
    return *this;
  }
  ~ref() {
    if (target_ != nullptr) target_->release();
  }

  explicit operator bool() const noexcept { return target_ != nullptr; }
  Object& operator*() const noexcept { return *target_; }
  Object* operator->() const noexcept { return target_; }

 private:
  Object* target_ = nullptr;
};

template <class Object, class... Arguments>
[[nodiscard]] ref<Object> make(Arguments&&... arguments) {
  return *new Object(std::forward<Arguments>(arguments)...);
}

// An object that is never freed.
template <class Object, class... Arguments>
Object& predefine(Arguments&&... arguments) {
  Object& made = *new Object(std::forward<Arguments>(arguments)...);
  made.add_name();
  return made;
}

// In the order of their handles.
template <class Handle>
[[nodiscard]] std::vector<ref<object>> all_with() {
  std::vector<ref<object>> all;
  const handle_table& table = table_of<Handle>.value;
  for (std::size_t number = 0; number < table.size(); ++number) {
    if (object* const found = table.find(number)) all.emplace_back(*found);
  }
  return all;
}

}  // namespace sennit_mpi
