# For CMake's FetchContent and add_subdirectory. It builds and installs nothing: that is meson.build's job.
# It gives sennit::sennit, and a target for each component whose libraries are found.
cmake_minimum_required(VERSION 3.16)
project(sennit LANGUAGES CXX)

function(sennit_component name)
  add_library(sennit-${name} INTERFACE)
  add_library(sennit::${name} ALIAS sennit-${name})
  target_link_libraries(sennit-${name} INTERFACE ${ARGN})
endfunction()

find_package(Threads REQUIRED)
sennit_component(sennit Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(sennit-sennit SYSTEM INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}/include")
target_compile_features(sennit-sennit INTERFACE cxx_std_20)

find_package(Boost 1.81 QUIET CONFIG)
if(Boost_FOUND)
  sennit_component(asio sennit::sennit Boost::headers)
  find_package(OpenSSL 3.0 QUIET)
  if(OPENSSL_FOUND)
    sennit_component(tls sennit::asio OpenSSL::SSL OpenSSL::Crypto)
  endif()
endif()

find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(sennit_libfabric QUIET IMPORTED_TARGET libfabric>=1.17)
  if(sennit_libfabric_FOUND)
    sennit_component(ofi sennit::sennit PkgConfig::sennit_libfabric)
  endif()
endif()

find_package(cereal 1.3.2 QUIET CONFIG)
if(cereal_FOUND)
  sennit_component(serialize sennit::sennit cereal::cereal)
endif()
