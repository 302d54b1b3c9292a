# A user's project: the Helmholtz example in each of LANGUAGES. `check` builds it outside the checkout.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES ${LANGUAGES})

if(SOURCE)
  include(FetchContent)
  FetchContent_Declare(repencil SOURCE_DIR ${SOURCE})
  FetchContent_MakeAvailable(repencil)  # This calls add_subdirectory.
else()
  find_package(repencil 0.1 REQUIRED)
endif()

if(CXX IN_LIST LANGUAGES)
  add_executable(in_cpp helmholtz.cpp)
  target_link_libraries(in_cpp PRIVATE repencil::repencil)
endif()
if(C IN_LIST LANGUAGES)
  add_executable(in_c helmholtz.c)
  target_link_libraries(in_c PRIVATE repencil::repencil m)
endif()
if(Fortran IN_LIST LANGUAGES)
  add_executable(in_fortran helmholtz.f90)
  target_link_libraries(in_fortran PRIVATE repencil::fortran)
endif()
