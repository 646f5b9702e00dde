// What a window, region or registration cache holds of its communicator.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/rma/operations.hpp>

#include <exception>

namespace sennit::detail {

// Keeps a communicator open, and keeps it from being suspended.
class memory_user {
 public:
  [[gnu::cold]] memory_user(const char* call, any_communicator& comm) : comm_(comm) {
    const guard held(engine());
    if (engine().life.suspended()) refuse_suspended().raise(call);
    engine().life.add_memory_user();
    engine().gate.close();
  }
  memory_user(const memory_user&) = delete;
  memory_user& operator=(const memory_user&) = delete;
  ~memory_user() {
    const guard held(engine());
    engine().life.drop_memory_user();
  }

  [[nodiscard]] const group& ranks() const noexcept { return communicator_access::ranks(comm_); }
  [[nodiscard]] core& engine() const noexcept { return *ranks().home; }
  [[nodiscard]] bool unwinding() const noexcept { return std::uncaught_exceptions() > exceptions_; }

 private:
  any_communicator comm_;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace sennit::detail
