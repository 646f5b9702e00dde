// A communicator as a history uses it. Calls on contiguous data can go through the stack's own type, whose direct paths
// are inlined, while the rest of a history is compiled once for all stacks.
#pragma once

#include <sennit/communicator.hpp>
#include <sennit/testing/history/ledger.hpp>

#include <algorithm>
#include <concepts>
#include <memory>
#include <new>
#include <utility>
#include <vector>

namespace sennit::detail::history {

class typed_calls {
 public:
  typed_calls() = default;
  typed_calls(const typed_calls&) = delete;
  typed_calls& operator=(const typed_calls&) = delete;
  virtual ~typed_calls() = default;

  [[nodiscard]] virtual any_communicator& erased() noexcept = 0;
  virtual status send(mutable_bytes data, destination where) = 0;
  virtual status recv(mutable_bytes data, selector which) = 0;
  virtual request isend(mutable_bytes data, destination where) = 0;
  virtual request irecv(mutable_bytes data, selector which) = 0;
  virtual status sendrecv(mutable_bytes out, destination where, mutable_bytes in, selector which) = 0;
  [[nodiscard]] virtual std::unique_ptr<typed_calls> dup() = 0;
  [[nodiscard]] virtual std::unique_ptr<typed_calls> split(int key) = 0;
  [[nodiscard]] virtual std::unique_ptr<typed_calls> context(int index) = 0;
};

template <class Communicator>
class typed_calls_of final : public typed_calls {
 public:
  explicit typed_calls_of(Communicator comm) : comm_(std::move(comm)) {}

  any_communicator& erased() noexcept override { return comm_; }
  status send(mutable_bytes data, destination where) override { return comm_.send(data, where, std::nothrow); }
  status recv(mutable_bytes data, selector which) override { return comm_.recv(data, which, std::nothrow); }
  request isend(mutable_bytes data, destination where) override { return comm_.isend(data, where); }
  request irecv(mutable_bytes data, selector which) override { return comm_.irecv(data, which); }
  status sendrecv(mutable_bytes out, destination where, mutable_bytes in, selector which) override {
    return comm_.sendrecv(out, where, in, which, std::nothrow);
  }
  std::unique_ptr<typed_calls> dup() override { return std::make_unique<typed_calls_of>(comm_.dup()); }
  std::unique_ptr<typed_calls> split(int key) override { return std::make_unique<typed_calls_of>(comm_.split(0, key)); }
  std::unique_ptr<typed_calls> context(int index) override {
    return std::make_unique<typed_calls_of>(comm_.context(index));
  }

 private:
  Communicator comm_;
};

// Where a communicator finds one of a ledger's ranks.
struct address {
  int rank = 0;
  int context = 0;
};

// Its calls take and give the ledger's ranks. Those that block return their errors.
class channel {
 public:
  // With no `addresses`, the communicator's ranks are the ledger's.
  channel(std::unique_ptr<typed_calls> calls, bool typed, std::vector<address> addresses = {})
      : calls_(std::move(calls)), typed_(typed), addresses_(std::move(addresses)) {}

  [[nodiscard]] any_communicator& comm() const noexcept { return calls_->erased(); }

  [[nodiscard]] destination local(destination where) const {
    if (addresses_.empty()) return where;
    const address found = addresses_[at(where.to)];
    return {found.rank, where.tag, where.mode, found.context};
  }
  [[nodiscard]] selector local(selector which) const {
    return addresses_.empty() || which.from == any_source ? which
                                                          : selector{addresses_[at(which.from)].rank, which.tag};
  }
  [[nodiscard]] status in_ledger(status result) const {
    const auto found = std::ranges::find(addresses_, result.source, &address::rank);
    if (found != addresses_.end()) result.source = static_cast<int>(found - addresses_.begin());
    return result;
  }

  template <class Data>
  status send(Data data, destination where) {
    if constexpr (std::same_as<Data, mutable_bytes>) {
      if (typed_) return in_ledger(calls_->send(data, local(where)));
    }
    return in_ledger(comm().send(data, local(where), std::nothrow));
  }
  template <class Data>
  status recv(Data data, selector which) {
    if constexpr (std::same_as<Data, mutable_bytes>) {
      if (typed_) return in_ledger(calls_->recv(data, local(which)));
    }
    return in_ledger(comm().recv(data, local(which), std::nothrow));
  }
  template <class Data>
  request isend(Data data, destination where) {
    if constexpr (std::same_as<Data, mutable_bytes>) {
      if (typed_) return calls_->isend(data, local(where));
    }
    return comm().isend(data, local(where));
  }
  template <class Data>
  request irecv(Data data, selector which) {
    if constexpr (std::same_as<Data, mutable_bytes>) {
      if (typed_) return calls_->irecv(data, local(which));
    }
    return comm().irecv(data, local(which));
  }
  template <class Out, class In>
  status sendrecv(Out out, destination where, In in, selector which) {
    if constexpr (std::same_as<Out, mutable_bytes> && std::same_as<In, mutable_bytes>) {
      if (typed_) return in_ledger(calls_->sendrecv(out, local(where), in, local(which)));
    }
    return in_ledger(comm().sendrecv(out, local(where), in, local(which), std::nothrow));
  }
  status wait(request& handle) const { return in_ledger(handle.wait(std::nothrow)); }

  // Keeps the communicator moving until `done`, which other fibers bring about without a message.
  template <class Test>
  void serve_until(Test done) const {
    duration patience = std::chrono::microseconds(10);
    while (!serve(done, patience)) patience = std::min<duration>(2 * patience, std::chrono::seconds(1));
  }
  void serve_for(duration time) const {
    serve([] { return false; }, time);
  }

 private:
  template <class Test>
  bool serve(Test done, duration patience) const {
    core* const engine = communicator_access::ranks(comm()).home;
    condition_of wanted(done);
    return wanted.met() || wait_on_engines({&engine, 1}, wanted, patience);
  }

  std::unique_ptr<typed_calls> calls_;
  bool typed_;
  std::vector<address> addresses_;
};

}  // namespace sennit::detail::history
