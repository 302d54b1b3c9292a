target_sources(repencil_core PRIVATE available_memory.cpp host_memory.cpp)
