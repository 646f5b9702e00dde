// What follows from a communicator's options once the file and the environment have had their say.
#pragma once

#include <sennit/engine/route/route_set.hpp>

#include <array>
#include <cstdint>
#include <string>

namespace sennit::detail {

struct configuration {
  std::string complaint;  // a fault in the options, which is kept so that connect() can fail every rank with it
  std::string agreed;     // a line of "name = value" for each option that all ranks must have alike
  std::string listing;    // of every option, if options::report asks for it
  std::array<std::uint8_t, max_routes> order{};  // the routes, best first
  std::array<bool, max_routes> disabled{};
};

}  // namespace sennit::detail
