# One library takes the place of the CUDA runtime, and through links of their names that of the other four.
add_library(cuda_stand_in SHARED cufft.cpp device_api.cpp event_api.cpp expression.cpp kernel_api.cpp memory.cpp
                                 memory_api.cpp nvrtc.cpp nvtx.cpp rules.cpp stream_api.cpp streams.cpp)
if(REPENCIL_NCCL_INCLUDE)
  target_sources(cuda_stand_in PRIVATE nccl.cpp nccl_operation.cpp)
  target_include_directories(cuda_stand_in SYSTEM PUBLIC ${REPENCIL_NCCL_INCLUDE})
endif()
if(REPENCIL_NVSHMEM_INCLUDE)
  target_sources(cuda_stand_in PRIVATE nvshmem.cpp)
  target_include_directories(cuda_stand_in SYSTEM PUBLIC ${REPENCIL_NVSHMEM_INCLUDE})
endif()
target_link_libraries(cuda_stand_in PRIVATE repencil_host_gpu fmt::fmt ${CMAKE_DL_LIBS})
target_include_directories(cuda_stand_in PRIVATE ${PROJECT_BINARY_DIR}/src)
target_include_directories(cuda_stand_in SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(cuda_stand_in PRIVATE HOST_COMPILER="${CMAKE_CXX_COMPILER}"
                           SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" EXPRESSION_FOLDER="${CMAKE_CURRENT_BINARY_DIR}/expressions")

find_file(cufft_header cufft.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED NO_CACHE)
file(STRINGS ${cufft_header} cufft_major REGEX "define CUFFT_VER_MAJOR")
string(REGEX MATCH "[0-9]+" cufft_major "${cufft_major}")
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
foreach(name nvrtc.so.${CUDAToolkit_VERSION_MAJOR} cufft.so.${cufft_major} nccl.so.2 nvshmem_host.so.3)
  file(CREATE_LINK libcuda_stand_in.so ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/lib${name} SYMBOLIC)
endforeach()
