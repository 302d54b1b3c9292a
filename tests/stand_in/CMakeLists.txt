# The library, the command and the GPU tests, linked again from their objects against a stand-in for CUDA.
# Nothing here is installed.
if(NOT REPENCIL_HAS_CUDA OR NOT REPENCIL_NCCL_INCLUDE OR NOT REPENCIL_NVSHMEM_INCLUDE)
  message(FATAL_ERROR "The stand-in needs the headers of CUDA, NCCL and NVSHMEM. "
                      "Beside the CUDA toolkit, `scripts/setup test cuda` installs NVSHMEM's.")
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lib)
# An RPATH, unlike a RUNPATH, comes before LD_LIBRARY_PATH, which may lead to NVIDIA's own libraries.
add_link_options(LINKER:--disable-new-dtags LINKER:--no-as-needed)
add_subdirectory(cuda)

# repencil_relink(NAME FROM targets... [LINKS libraries...]): gives NAME the objects of those targets.
function(repencil_relink name)
  cmake_parse_arguments(ARG "" "" "FROM;LINKS" ${ARGN})
  list(TRANSFORM ARG_FROM REPLACE ".+" "$<TARGET_OBJECTS:\\0>")
  target_sources(${name} PRIVATE ${ARG_FROM})
  target_link_libraries(${name} PRIVATE cuda_stand_in ${ARG_LINKS} MPI::MPI_CXX fmt::fmt)
endfunction()

get_target_property(core_links repencil_core LINK_LIBRARIES)
list(FILTER core_links EXCLUDE REGEX "cudart|^::@")
add_library(stand_in_repencil SHARED)
repencil_relink(stand_in_repencil FROM repencil_core LINKS ${core_links})
target_link_options(stand_in_repencil PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/exports.map
                                              LINKER:--no-undefined)
set_target_properties(stand_in_repencil PROPERTIES OUTPUT_NAME repencil SOVERSION ${PROJECT_VERSION_MAJOR})

add_executable(stand_in_command)
repencil_relink(stand_in_command FROM repencil_command repencil_workload LINKS stand_in_repencil)
set_target_properties(stand_in_command PROPERTIES OUTPUT_NAME repencil)

add_executable(stand_in_mpi_tests)
repencil_relink(stand_in_mpi_tests FROM mpi_tests repencil_checks repencil_gpu_checks
                LINKS stand_in_repencil repencil_test_main ${REPENCIL_LIBRARY_fftw3})
set_target_properties(stand_in_mpi_tests PROPERTIES OUTPUT_NAME mpi_tests)

# These steer the stand-in, and may look inside the library.
add_executable(stand_in_tests nvshmem_test.cpp overlap_test.cpp ../gpu/backend.cpp)
target_compile_options(stand_in_tests PRIVATE $<$<CONFIG:Release>:-O0>)
target_include_directories(stand_in_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
repencil_relink(stand_in_tests FROM repencil_core repencil_checks
                LINKS ${core_links} repencil_test_main ${REPENCIL_LIBRARY_fftw3})
