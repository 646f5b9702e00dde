// Fills a field's ghost cells from the neighbours. Every face is described once, and is never copied by hand.
#pragma once

#include <sennit/any_communicator.hpp>

#include <vector>

#include "block.hpp"

namespace heat {

class halo {
 public:
  halo(sennit::any_communicator& comm, const block& box, field& values) {
    const auto face = [&](std::size_t axis, std::size_t first) {
      triple size = box.size;
      size[axis] = 1;
      return sennit::strided(&values[first], {.count = size[1], .block = size[0], .stride = box.strides[1]},
                             {.count = size[2], .stride = box.strides[2]});
    };
    box.for_each_face([&](std::size_t axis, int neighbour, std::size_t /*own*/, std::size_t ghost) {
      requests_.push_back(comm.recv_init(face(axis, ghost), {.from = neighbour, .tag = 0}));
    });
    box.for_each_face([&](std::size_t axis, int neighbour, std::size_t own, std::size_t /*ghost*/) {
      requests_.push_back(comm.send_init(face(axis, own), {.to = neighbour, .tag = 0}));
    });
  }

  void exchange() {
    sennit::start_all(requests_);
    sennit::wait_all(requests_);
  }

 private:
  std::vector<sennit::persistent_request> requests_;
};

}  // namespace heat
