// The simulated network, and checks for transports, protocols and programs of your own. See docs/testing.md.
#pragma once

#include <sennit/testing/contract.hpp>
#include <sennit/testing/history.hpp>
#include <sennit/testing/network.hpp>
