// Gathers through a launcher's key-value store: publish, fence, fetch.
//
// A fence waits for every rank, even one that has finished, and launchers kill the job when a rank exits early. So a
// rank that leaves publishes that fact as its part of the next round, and then waits at one last fence for the rest.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/bootstrap/process_exchange.hpp>

#include <cstdint>
#include <string>
#include <string_view>

SENNIT_COLD_BEGIN
namespace sennit::detail {

class store_exchange : public process_exchange {
 public:
  [[nodiscard]] bool waits_to_leave() const noexcept final { return true; }

 protected:
  // Values are binary and never empty. A value can be fetched after the next fence.
  virtual void publish(const std::string& key, std::string_view value) = 0;
  virtual void fetch(const std::string& key, int rank, std::string& value) = 0;
  // Throws errc::timed_out at the deadline.
  virtual void fence(instant deadline) = 0;
  virtual void finalize() = 0;

  [[nodiscard, gnu::cold, gnu::noinline]] static std::string key_of(std::uint64_t round, int rank) {
    return text({"sennit-", round, "-", rank});
  }

 private:
  // The last byte of a value.
  static constexpr std::string_view present = "+";
  static constexpr std::string_view leaving = "-";

  [[gnu::cold]] void gather(std::uint64_t round, std::string_view mine, std::string* all) final {
    in_step_ = false;
    publish(key_of(round, rank()), text({mine, present}));
    fence(never);
    in_step_ = true;
    for (int peer = 0; peer < size(); ++peer) {
      fetch(key_of(round, peer), peer, all[peer]);
      someone_left_ = all[peer].empty() || all[peer].back() != present[0];
      if (someone_left_) fail_gone(peer, "left the job");
      all[peer].resize(all[peer].size() - 1);
    }
  }

  // Without finalize(), the launcher takes this rank's exit for a failure and stops the others, as it then should.
  [[gnu::cold]] void depart(std::uint64_t round, duration patience) final {
    if (!in_step_) return;
    const instant deadline = after(clock::now(), patience);
    if (!someone_left_) {
      publish(key_of(round, rank()), leaving);
      fence(deadline);
    }
    fence(deadline);
    finalize();
  }

  bool in_step_ = true;  // it has passed every fence that it began
  bool someone_left_ = false;
};

}  // namespace sennit::detail
SENNIT_COLD_END
