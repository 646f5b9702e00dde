// Memory that forked ranks share with each other and with the test, to order them without the library under test.
// Make these before run_ranks. A wait has no deadline of its own: that of run_ranks ends it.
#pragma once

#include "support/await.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <new>
#include <type_traits>

namespace sennit::test {

// Its elements start as zero bytes.
template <class Element>
  requires std::is_trivially_destructible_v<Element>
class shared_array {
 public:
  explicit shared_array(std::size_t count)
      : bytes_(count * sizeof(Element)),
        memory_(::mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) {
    if (memory_ == MAP_FAILED) throw std::bad_alloc();
  }
  shared_array(const shared_array&) = delete;
  shared_array& operator=(const shared_array&) = delete;
  ~shared_array() { ::munmap(memory_, bytes_); }

  Element& operator[](std::size_t index) const noexcept { return static_cast<Element*>(memory_)[index]; }

 private:
  std::size_t bytes_;
  void* memory_;
};

template <class Value>
class shared_value {
 public:
  Value& operator*() const noexcept { return memory_[0]; }
  Value* operator->() const noexcept { return &memory_[0]; }

 private:
  shared_array<Value> memory_{1};
};

class shared_counter {
 public:
  // Returns the new value.
  int add(int amount = 1) const noexcept { return *count_ += amount; }
  [[nodiscard]] int value() const noexcept { return *count_; }

  void wait_for(int at_least) const noexcept {
    await([&] { return value() >= at_least; });
  }

 private:
  shared_value<std::atomic<int>> count_;
};

class shared_flag {
 public:
  void set() const noexcept { count_.add(); }
  [[nodiscard]] bool is_set() const noexcept { return count_.value() != 0; }
  void wait() const noexcept { count_.wait_for(1); }

 private:
  shared_counter count_;
};

}  // namespace sennit::test
