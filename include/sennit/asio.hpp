// sennit inside a Boost.Asio program, from Boost 1.81 on.
#pragma once

#include <sennit/asio/async_communicator.hpp>
#include <sennit/asio/calls.hpp>
#include <sennit/asio/error_code.hpp>
#include <sennit/sennit.hpp>
