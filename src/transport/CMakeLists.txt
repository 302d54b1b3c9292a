target_sources(repencil_core PRIVATE alltoall.cpp alltoall_request.cpp arena.cpp buffered.cpp codec.cpp compressed.cpp
                                     datatype.cpp handles.cpp mapped.cpp node_clock.cpp p2p.cpp packet.cpp registry.cpp rma.cpp
                                     self.cpp shared.cpp shared_memory.cpp window_lock.cpp workspace.cpp)
if(REPENCIL_ZFP)
  find_path(REPENCIL_ZFP_INCLUDE zfp.h REQUIRED)
  find_library(REPENCIL_ZFP_LIBRARY zfp REQUIRED)
  target_sources(repencil_core PRIVATE codec_zfp.cpp)
  target_include_directories(repencil_core PRIVATE ${REPENCIL_ZFP_INCLUDE})
  target_link_libraries(repencil_core PUBLIC ${REPENCIL_ZFP_LIBRARY})
endif()
if(REPENCIL_HAS_CUDA)
  target_sources(repencil_core PRIVATE ipc.cpp $<$<BOOL:${REPENCIL_NCCL_INCLUDE}>:${CMAKE_CURRENT_SOURCE_DIR}/nccl.cpp>
                               $<$<BOOL:${REPENCIL_NVSHMEM_INCLUDE}>:${CMAKE_CURRENT_SOURCE_DIR}/nvshmem.cpp>)
endif()
