// Shows that the package brings both sennit's headers and Boost's.
#include <sennit/version.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include <cstdio>

int main() {
  boost::asio::io_context context;
  boost::asio::post(context, [] { std::puts("asio works"); });
  context.run();
}
