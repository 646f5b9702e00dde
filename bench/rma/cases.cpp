// The one-sided workloads on sennit's windows.
#include <sennit/sennit.hpp>

#include "rma/workloads.hpp"

namespace bench::one_sided {
namespace {

class sennit_window {
 public:
  sennit_window(trial& run, std::size_t size, memory kind)
      : comm_(run.job(), run.options()),
        allocated_(comm_.allocate<std::byte>(kind == memory::allocated ? size : 0)),
        plain_(kind == memory::plain ? size : 0, 1),
        own_(kind == memory::plain ? plain_.all() : bytes(allocated_.data(), size)),
        window_(comm_, own_) {
    run.attach(comm_);
  }

  [[nodiscard]] bytes own() const noexcept { return own_; }

  void put(bytes data) { window_.put(data, {.to = 1}); }
  void get(bytes data) { window_.get(data, {.from = 1}); }
  std::int64_t fetch_add(std::int64_t addend) { return window_.fetch_add(addend, {.to = 1}); }
  void flush() { window_.flush(); }

  void describe_pages(bytes data, const std::vector<int>& near, const std::vector<int>& far, std::size_t page) {
    for (const int number : near) near_.push_back({data.data() + static_cast<std::size_t>(number) * page, page});
    far_ = sennit::remote_layout::pages(far, page);
  }
  void put_pages() { window_.put(sennit::pieces(near_), {.to = 1}, far_); }

 private:
  sennit::communicator<sennit::shm> comm_;
  sennit::allocation<std::byte> allocated_;
  payload plain_;
  bytes own_;
  sennit::window window_;
  std::vector<iovec> near_;
  sennit::remote_layout far_;
};

enlist describe(const char* name, const char* help, const std::vector<std::size_t>& sizes, std::size_t least = 1,
                std::size_t most = std::size_t{1} << 30) {
  return enlist(
      workload{.name = name, .group = "one-sided", .help = help, .sizes = sizes, .least = least, .most = most});
}

[[maybe_unused]] const std::array described{
    describe("put", "put N bytes into allocated memory, and flush", {8, 1 << 20}),
    describe("get", "get N bytes from allocated memory, and flush", {8, 1 << 20}),
    describe("fetch-add", "add to a word of allocated memory, and wait for its old value", {8}, 8, 8),
    describe("put-pages", "put 4,096 pages of N bytes, scattered at both ends, and flush", {16 << 10}, 1, 256 << 10),
    describe("put-block", "put as many bytes as put-pages, in one block", {16 << 10}, 1, 256 << 10),
    describe("put-private", "put N bytes into a window over the program's own memory, and flush", {8, 1 << 20}),
    describe("get-private", "get N bytes from a window over the program's own memory, and flush", {8, 1 << 20})};

const enlist on_shm{entries<sennit_window>({.column = "shm", .stack = "shm"})};

}  // namespace
}  // namespace bench::one_sided
