cmake_minimum_required(VERSION 3.16)
project(consumer CXX)

# One optional part is found as a package and the other as a component, so that both ways are tried.
if(asio IN_LIST PARTS)
  find_package(sennit-asio REQUIRED)
  add_executable(asio asio.cpp)
  target_link_libraries(asio sennit::asio)
endif()

find_package(sennit 0.1 REQUIRED)
add_executable(core core.cpp)
target_link_libraries(core sennit::sennit)

if(ofi IN_LIST PARTS)
  find_package(sennit REQUIRED COMPONENTS ofi)
  add_executable(ofi ofi.cpp)
  target_link_libraries(ofi sennit::ofi)
endif()

if(serialize IN_LIST PARTS)
  find_package(sennit REQUIRED COMPONENTS serialize)
  add_executable(serialize serialize.cpp)
  target_link_libraries(serialize sennit::serialize)
endif()

if(tls IN_LIST PARTS)
  find_package(sennit REQUIRED COMPONENTS tls)
  add_executable(tls tls.cpp)
  target_link_libraries(tls sennit::tls)
endif()

if(automatic IN_LIST PARTS)
  find_package(sennit REQUIRED COMPONENTS automatic)
  add_executable(automatic automatic.cpp)
  target_link_libraries(automatic sennit::automatic)
endif()
