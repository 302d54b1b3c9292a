# What a GPU would do for a stage is plain data, and is built and tested without CUDA.
target_sources(repencil_core PRIVATE batches.cpp copies.cpp engines.cpp lines.cpp steps.cpp sums.cpp sweeps.cpp)

if(NOT REPENCIL_HAS_CUDA)
  target_sources(repencil_core PRIVATE absent.cpp)
  return()
endif()

target_sources(repencil_core PRIVATE compiler.cpp executor.cpp fourier.cpp library.cpp link.cpp nvtx.cpp
                                     peers.cpp runtime.cpp)
if(REPENCIL_NCCL_INCLUDE)
  target_sources(repencil_core PRIVATE nccl.cpp nccl_link.cpp)
  target_include_directories(repencil_core SYSTEM PRIVATE ${REPENCIL_NCCL_INCLUDE})
  cmake_path(SET nccl_folder NORMALIZE ${REPENCIL_NCCL_INCLUDE}/../lib)
endif()
if(REPENCIL_NVSHMEM_INCLUDE)
  target_sources(repencil_core PRIVATE nvshmem.cpp)
  target_include_directories(repencil_core SYSTEM PRIVATE ${REPENCIL_NVSHMEM_INCLUDE})
  cmake_path(SET nvshmem_folder NORMALIZE ${REPENCIL_NVSHMEM_INCLUDE}/../lib)
endif()
# The static runtime opens the driver when it is first used, so the library loads on any machine.
target_link_libraries(repencil_core PUBLIC CUDA::cudart_static)

foreach(name arguments butterflies complex copy fused hermitian line operator sum)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernels/${name}.hpp)
  file(READ kernels/${name}.hpp text)
  string(APPEND header_names "\"cuda/kernels/${name}.hpp\", ")
  string(APPEND header_texts "R\"header(${text})header\",\n")
endforeach()
configure_file(embedded.hpp.in embedded.hpp @ONLY)
target_include_directories(repencil_core PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/..)
