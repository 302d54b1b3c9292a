cmake_minimum_required(VERSION 3.22)
project(repencil VERSION 0.1.0 DESCRIPTION "Moves and transforms arrays spread over MPI ranks" LANGUAGES C CXX)

option(REPENCIL_BUILD_COMMAND "Build the repencil command" ON)
option(REPENCIL_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(REPENCIL_BUILD_BENCHMARK "With the tests, build repencil-compare, which needs FFTW built for this MPI" ON)
option(REPENCIL_FFTW "Add FFTW as an engine; the library then falls under the GPL" OFF)
option(REPENCIL_MKL "Add Intel MKL, found through MKL_ROOT or MKLROOT, as an engine" OFF)
option(REPENCIL_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
# Options are aggregates whose members callers leave out, so that warning is off.
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>"
                    $<$<BOOL:${REPENCIL_WERROR}>:-Werror>)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3.1 REQUIRED COMPONENTS CXX)
find_package(fmt REQUIRED)
find_package(hwy 1.0.3 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_subdirectory(src)

if(REPENCIL_BUILD_COMMAND OR REPENCIL_BUILD_TESTS)
  add_subdirectory(cli)
endif()

if(REPENCIL_BUILD_TESTS)
  enable_testing()
  include(cmake/MpiTest.cmake)
  add_subdirectory(tests)
  add_subdirectory(examples)
  if(REPENCIL_BUILD_BENCHMARK)
    add_subdirectory(bench)
  endif()
endif()
