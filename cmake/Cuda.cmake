# Finds what the GPU side is built with. Only the CUDA runtime is linked; of the rest, the headers are enough.
option(REPENCIL_CUDA "Build for NVIDIA GPUs if the CUDA toolkit is found" ON)
if(REPENCIL_CUDA)
  find_package(CUDAToolkit 12.8 QUIET)
  set(REPENCIL_HAS_CUDA ${CUDAToolkit_FOUND})
endif()
if(NOT REPENCIL_HAS_CUDA)
  message(STATUS "repencil: no GPU support")
  return()
endif()

find_path(REPENCIL_NCCL_INCLUDE nccl.h HINTS ENV NCCL_HOME ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
find_path(REPENCIL_NVSHMEM_INCLUDE nvshmem_host.h HINTS ENV NVSHMEM_HOME ${PROJECT_SOURCE_DIR}/build/wheels/nvidia/nvshmem
          PATH_SUFFIXES include nvshmem_${CUDAToolkit_VERSION_MAJOR})
message(STATUS "repencil: CUDA ${CUDAToolkit_VERSION}; NCCL: ${REPENCIL_NCCL_INCLUDE}; NVSHMEM: ${REPENCIL_NVSHMEM_INCLUDE}")
