# The programs of docs/migrating.md. Each port checks its own result, and is compared with the program that it came
# from if that one's library is there. Three ranks cut the arrays unevenly.
find_program(python python3 REQUIRED NO_CACHE)
function(compare_port name)
  foreach(ranks IN LISTS ARGN)
    add_test(NAME example.${name}_port.${ranks}
             COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/compare.py $<TARGET_FILE:${name}_before>
                     $<TARGET_FILE:${name}_after> ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks})
    set_tests_properties(example.${name}_port.${ranks} PROPERTIES ENVIRONMENT "${REPENCIL_MPI_ENVIRONMENT}"
                         LABELS examples PROCESSORS ${ranks} TIMEOUT 600)
  endforeach()
endfunction()

add_executable(fftw_after fftw_after.c)
target_link_libraries(fftw_after PRIVATE repencil::repencil m)
repencil_add_mpi_test(NAME example.fftw_after RANKS 4 LABELS examples COMMAND fftw_after)
if(REPENCIL_BUILD_BENCHMARK)  # That option says that FFTW is built for this MPI.
  find_library(REPENCIL_LIBRARY_fftw3 fftw3 REQUIRED)
  find_library(REPENCIL_LIBRARY_fftw3_mpi fftw3_mpi REQUIRED)
  find_path(REPENCIL_FFTW_MPI_INCLUDE fftw3-mpi.h REQUIRED)
  add_executable(fftw_before fftw_before.c)
  target_include_directories(fftw_before PRIVATE ${REPENCIL_FFTW_MPI_INCLUDE})
  target_link_libraries(fftw_before PRIVATE ${REPENCIL_LIBRARY_fftw3_mpi} ${REPENCIL_LIBRARY_fftw3} MPI::MPI_CXX m)
  compare_port(fftw 2 3)
endif()

if(REPENCIL_BUILD_FORTRAN)
  find_package(MPI REQUIRED COMPONENTS Fortran)
  add_library(pencils STATIC pencils.f90)
  target_include_directories(pencils INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(pencils PUBLIC MPI::MPI_Fortran)
  add_executable(decomp_after decomp_after.f90)
  target_link_libraries(decomp_after PRIVATE pencils repencil::fortran)
  repencil_add_mpi_test(NAME example.decomp_after RANKS 3 4 LABELS examples COMMAND decomp_after)
  find_package(decomp2d CONFIG QUIET)
  if(decomp2d_FOUND)
    add_executable(decomp_before decomp_before.f90)
    target_link_libraries(decomp_before PRIVATE decomp2d pencils)
    compare_port(decomp 3 4)
  endif()
endif()
