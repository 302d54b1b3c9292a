target_sources(repencil_core PRIVATE agree.cpp mpi.cpp progress.cpp)
