// The objects whose destructors peers wait for, so that a rank which ends without running destructors can close them.
#pragma once

#include <sennit/base/list.hpp>

namespace sennit::detail {

// The owner links and unlinks it under the engine's lock.
struct closer : link {
  void (*close)(void* object) noexcept;  // it unlinks this
  void* object;
};

class closer_list {
 public:
  void add(closer& one) noexcept { all_.push_front(one); }

  // The youngest first, as destructors would run.
  void close_all() noexcept {
    while (!all_.empty()) all_.front().close(all_.front().object);
  }

 private:
  list<closer> all_;
};

}  // namespace sennit::detail
