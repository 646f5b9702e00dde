# A project that has sennit inside it: fetched from ORIGIN, or else added from the folder TREE.
cmake_minimum_required(VERSION 3.16)
project(embedder CXX)

if(ORIGIN)
  include(FetchContent)
  FetchContent_Declare(sennit GIT_REPOSITORY ${ORIGIN} GIT_TAG main)
  FetchContent_MakeAvailable(sennit)
else()
  add_subdirectory(${TREE} sennit)
endif()

foreach(part IN LISTS PARTS)
  string(REGEX REPLACE "^version$" sennit component ${part})
  add_executable(${part} ../consumer/${part}.cpp)
  target_link_libraries(${part} sennit::${component})
endforeach()
