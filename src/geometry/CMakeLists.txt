target_sources(repencil_core PRIVATE box.cpp layout.cpp partition.cpp)
