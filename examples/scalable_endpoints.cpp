// Each rank has a thread for each of its contexts. Every thread sends a block to every context of the next rank, and
// checks each block that it gets. The threads share nothing, and take no lock.
#include <sennit/sennit.hpp>

#include <cstdio>
#include <future>
#include <numeric>
#include <vector>

namespace {

using stack = sennit::communicator<sennit::shm, sennit::scalable<4>>;

std::vector<int> block_for(int sender, int from_context, int to_context) {
  std::vector<int> block(10'000);
  std::iota(block.begin(), block.end(), 100 * sender + 10 * from_context + to_context);
  return block;
}

bool exchange(stack own, int index) {
  const int next = (own.rank() + 1) % own.size();
  const int previous = (own.rank() + own.size() - 1) % own.size();

  std::vector<std::vector<int>> blocks;
  std::vector<sennit::request> sends;
  for (int target = 0; target < own.contexts(next); ++target) {
    blocks.push_back(block_for(own.rank(), index, target));
    // A status names the sender's rank but not its context, so the tag carries that.
    sends.push_back(own.isend(blocks.back(), {.to = next, .tag = index, .context = target}));
  }

  bool right = true;
  std::vector<int> block(10'000);
  for (int left = own.contexts(previous); left != 0; --left) {
    const sennit::status got = own.recv(block, {.from = previous});
    right = right && block == block_for(previous, got.tag, index);
  }
  sennit::wait_all(sends);
  return right;
}

}  // namespace

int main() {
  return sennit::launch(2, [](sennit::job& job) {
    const stack comm{job, {.contexts = job.rank() % 2 == 0 ? 4U : 3U}};  // ranks need not agree

    std::vector<std::future<bool>> threads;
    threads.reserve(static_cast<std::size_t>(comm.contexts()));
    for (int index = 0; index < comm.contexts(); ++index) {
      threads.push_back(std::async(std::launch::async, exchange, comm.context(index), index));
    }
    int right = 0;
    for (std::future<bool>& each : threads) right += each.get() ? 1 : 0;

    std::printf("rank %d: %d of %d contexts got the right data\n", comm.rank(), right, comm.contexts());
    return right == comm.contexts() ? 0 : 1;
  });
}
