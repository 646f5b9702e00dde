// The strict provider is only worth running on if it objects. Each case breaks one rule through libfabric's own calls.
#include "rig.hpp"

#include <sys/mman.h>

namespace sennit::test {
namespace {

struct bare_device {
  bare_device() { EXPECT_EQ(domain.register_memory(memory, FI_SEND | FI_RECV, registered), 0); }

  [[nodiscard]] void* descriptor() const { return fi_mr_desc(registered.get()); }

  // Retries as a correct caller would.
  void insist(const std::function<ssize_t()>& post) const {
    fi_cq_msg_entry none{};
    while (post() == -FI_EAGAIN) fi_cq_read(queue, &none, 0);
  }
  void send(std::size_t bytes, void* with, void* context) {
    insist([&] { return fi_send(endpoint, memory.data(), bytes, with, self, context); });
  }

  detail::ofi_domain domain{
      detail::ofi_selection({.provider = "efa", .fabric = "efa-direct", .domain = {}, .interface = {}}).choose(), 1,
      false};
  fid_ep* endpoint = domain.lane(0).sender;
  fid_cq* queue = domain.lane(0).queue.get();
  fi_addr_t self = domain.resolve(domain.name(), 0);
  std::array<std::byte, 10'000> memory{};
  std::array<fi_context2, 8000> contexts{};
  detail::ofi_owner<fid_mr> registered;
};

void objects_that(const std::string& rule, const std::function<void(bare_device&)>& misuse) {
  prepare_libfabric();
  const detail::descriptor complaint(::memfd_create("complaint", 0));
  run_ranks(1, {.killed = {0}}, [&](job&) {
    const rlimit no_core{0, 0};
    ::setrlimit(RLIMIT_CORE, &no_core);
    ::dup2(complaint.get(), STDERR_FILENO);
    misuse(*std::make_unique<bare_device>());
  });
  std::array<char, 256> words{};
  REQUIRE(::pread(complaint.get(), words.data(), words.size() - 1, 0) > 0);
  CHECK_THAT(words.data(), Catch::Matchers::ContainsSubstring(rule));
}

TEST_CASE("the strict provider objects to each broken rule") {
  objects_that("needs the descriptor", [](bare_device& on) { on.send(64, nullptr, on.contexts.data()); });
  objects_that("has a context", [](bare_device& on) { on.send(64, on.descriptor(), nullptr); });
  objects_that("device's packet", [](bare_device& on) { on.send(9000, on.descriptor(), on.contexts.data()); });
  objects_that("inject_size", [](bare_device& on) { fi_inject(on.endpoint, on.memory.data(), 33, on.self); });
  objects_that("inside the region", [](bare_device& on) {
    fi_recv(on.endpoint, &on.memory[1], on.memory.size(), on.descriptor(), FI_ADDR_UNSPEC, on.contexts.data());
  });
  objects_that("iov_limit", [](bare_device& on) {
    const std::array<iovec, 3> pieces{};
    fi_sendv(on.endpoint, pieces.data(), nullptr, pieces.size(), on.self, on.contexts.data());
  });
  objects_that("one operation at a time", [](bare_device& on) {
    on.send(64, on.descriptor(), on.contexts.data());
    on.send(64, on.descriptor(), on.contexts.data());
  });
  objects_that("stays open", [](bare_device& on) {
    on.send(64, on.descriptor(), on.contexts.data());
    on.registered.reset();
  });
  objects_that("belongs to the provider", [](bare_device& on) {
    fi_recv(on.endpoint, on.memory.data(), 64, on.descriptor(), FI_ADDR_UNSPEC, on.contexts.data());
    on.contexts[0] = {};
    on.send(64, on.descriptor(), &on.contexts[1]);
    fi_cq_msg_entry entry{};
    fi_cq_read(on.queue, &entry, 1);
  });
  objects_that("completion queue has room", [](bare_device& on) {
    for (fi_context2& context : on.contexts) {
      on.insist([&] { return fi_recv(on.endpoint, on.memory.data(), 64, on.descriptor(), FI_ADDR_UNSPEC, &context); });
      on.insist([&] { return fi_inject(on.endpoint, on.memory.data(), 8, on.self); });
    }
  });
}

TEST_CASE("the strict provider reorders and refuses") {
  in_a_process([] {
    ofi_node sender({}, efa_direct_traits::profile);
    ofi_node receiver({}, efa_direct_traits::profile);
    introduce({&sender, &receiver});
    std::vector<std::string> sent;
    while (sent.size() < 200) {
      sent.push_back(std::to_string(sent.size()));
      run_until({&sender, &receiver}, [&] { return sender.offer(1, sent.back()) == post::done; });
    }
    run_until({&sender, &receiver}, [&] { return receiver.heard[0].size() == sent.size(); });
    EXPECT(receiver.heard[0] != sent && std::is_permutation(sent.begin(), sent.end(), receiver.heard[0].begin()));
    EXPECT(strict_efa::shared_state().refusals > 0);
  });
}

}  // namespace
}  // namespace sennit::test
