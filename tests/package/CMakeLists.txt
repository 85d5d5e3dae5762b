# An outside project, in three languages.
cmake_minimum_required(VERSION 3.13)
project(outside C CXX Fortran)
find_package(litl 0.3 REQUIRED COMPONENTS mpi)
find_package(MPI REQUIRED COMPONENTS C)

configure_file(../../examples/hello.c hello.cpp COPYONLY)
foreach(library litl static)
  add_executable(c_${library} ../../examples/hello.c)
  add_executable(cpp_${library} ${CMAKE_CURRENT_BINARY_DIR}/hello.cpp)
  target_link_libraries(c_${library} PRIVATE litl::${library})
  target_link_libraries(cpp_${library} PRIVATE litl::${library})
endforeach()

file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/merges.c
  "#include <litl_mpi.h>\nint main(void) { return litl_mpi_merge(MPI_COMM_WORLD, 0, 0); }\n")
add_executable(merges ${CMAKE_CURRENT_BINARY_DIR}/merges.c)
target_link_libraries(merges PRIVATE litl::mpi)

add_library(litl_fortran STATIC ${litl_FORTRAN_SOURCE})
foreach(library static mpi)
  add_executable(relax_${library} ../../examples/relax.f90)
  target_link_libraries(relax_${library} PRIVATE litl_fortran litl::${library})
endforeach()
