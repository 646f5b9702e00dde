// Trains a small network on four ranks, twice, and kills a rank in the middle of the second run. Both runs end with the
// same weights, bit for bit.
//
// Each layer's gradient is a bucket, whose allreduce travels while the layer before it is computed. Gradients are
// summed in fixed point, so the sum does not depend on how many ranks share a batch.
#include <sennit/sennit.hpp>

#include <array>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <vector>

namespace {

constexpr std::size_t width = 16;  // of the hidden layer
constexpr int batch = 48;
constexpr int steps = 200;
constexpr double rate = 0.2;
constexpr double unit = 1 << 30;  // of the fixed point

// The weights of y = output . tanh(hidden * (x, 1)), or their gradients.
template <class Number>
struct layers {
  std::array<Number, 2 * width> hidden{};
  std::array<Number, width> output{};

  friend bool operator==(const layers&, const layers&) = default;
};
using model = layers<double>;

struct forward_pass {
  forward_pass(const model& weights, int sample) : x(2.0 * sample / (batch - 1) - 1), error(-std::sin(3 * x)) {
    for (std::size_t at = 0; at < width; ++at) {
      active[at] = std::tanh(weights.hidden[2 * at] * x + weights.hidden[2 * at + 1]);
      error += weights.output[at] * active[at];
    }
  }

  double x;
  double error;
  std::array<double, width> active{};
};

double loss_of(const model& weights) {
  double sum = 0;
  for (int sample = 0; sample < batch; ++sample) sum += std::pow(forward_pass(weights, sample).error, 2);
  return sum / batch;
}

std::int64_t fixed(double value) { return std::llround(value * unit); }

// The gradient of the whole batch. It throws if a rank is lost.
layers<std::int64_t> gradient_of(sennit::any_communicator& comm, const model& weights, bool dies) {
  std::vector<forward_pass> share;
  for (int sample = comm.rank(); sample < batch; sample += comm.size()) share.emplace_back(weights, sample);

  layers<std::int64_t> sums;
  std::array<sennit::request, 2> buckets;
  for (const forward_pass& pass : share) {
    for (std::size_t at = 0; at < width; ++at) sums.output[at] += fixed(pass.error * pass.active[at]);
  }
  buckets[0] = sennit::iallreduce(comm, sums.output, std::plus<>{});
  if (dies) std::raise(SIGKILL);

  for (const forward_pass& pass : share) {
    for (std::size_t at = 0; at < width; ++at) {
      const double slope = pass.error * weights.output[at] * (1 - pass.active[at] * pass.active[at]);
      sums.hidden[2 * at] += fixed(slope * pass.x);
      sums.hidden[2 * at + 1] += fixed(slope);
    }
    comm.progress();  // the first bucket moves on
  }
  buckets[1] = sennit::iallreduce(comm, sums.hidden, std::plus<>{});
  sennit::wait_all(buckets);
  return sums;
}

template <std::size_t Size>
void descend(std::array<double, Size>& weights, const std::array<std::int64_t, Size>& gradient) {
  for (std::size_t at = 0; at < Size; ++at) weights[at] -= rate * static_cast<double>(gradient[at]) / unit / batch;
}

// This rank dies in `fatal_step`, if there is such a step.
model train(sennit::any_communicator& comm, int fatal_step) {
  model weights;
  for (std::size_t at = 0; at < weights.hidden.size(); ++at)
    weights.hidden[at] = 2 * std::sin(static_cast<double>(at * at));
  for (int step = 0; step < steps;) {
    layers<std::int64_t> gradient;
    try {
      gradient = gradient_of(comm, weights, step == fatal_step);
    } catch (const sennit::error&) {
      comm.revoke();
    }
    // A death may fail the step on some ranks alone. Either all keep it, or the survivors do it again.
    if (sennit::agree(comm, !comm.revoked())) {
      descend(weights.hidden, gradient.hidden);
      descend(weights.output, gradient.output);
      ++step;
    } else {
      comm = comm.shrink();
    }
  }
  return weights;
}

}  // namespace

int main() {
  return sennit::launch(4, {.tolerated_deaths = 1}, [](sennit::job& job) {
    sennit::communicator<sennit::shm> comm{job};
    const model undisturbed = train(comm, -1);
    const model recovered = train(comm, job.rank() == 1 ? steps / 2 : -1);
    if (comm.rank() == 0) {
      std::printf("loss %.6f on %d ranks, and %.6f with %d left\n", loss_of(undisturbed), job.size(),
                  loss_of(recovered), comm.size());
    }
    const bool lost_one = comm.size() == job.size() - 1 || job.size() == 1;
    return lost_one && recovered == undisturbed && loss_of(recovered) < loss_of({}) / 10 ? 0 : 1;
  });
}
