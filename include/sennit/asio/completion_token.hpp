// What the last argument of an asynchronous operation must be.
#pragma once

#include <sennit/base/status.hpp>

#include <boost/asio/async_result.hpp>
#include <boost/system/error_code.hpp>

namespace sennit {

template <class Token>
concept completion_token = boost::asio::completion_token_for<Token, void(boost::system::error_code, status)>;

}  // namespace sennit
