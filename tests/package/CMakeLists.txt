# An outside project, in three languages.
cmake_minimum_required(VERSION 3.13)
project(outside C CXX Fortran)
set(WANTED 0.3 CACHE STRING "the oldest release that will do")
find_package(litl ${WANTED} REQUIRED)

configure_file(../../examples/hello.c hello.cpp COPYONLY)
foreach(library litl static)
  add_executable(c_${library} ../../examples/hello.c)
  add_executable(cpp_${library} ${CMAKE_CURRENT_BINARY_DIR}/hello.cpp)
  target_link_libraries(c_${library} PRIVATE litl::${library})
  target_link_libraries(cpp_${library} PRIVATE litl::${library})
endforeach()

add_executable(relax ../../examples/relax.f90 ${litl_FORTRAN_SOURCE})
target_link_libraries(relax PRIVATE litl::mpi)
