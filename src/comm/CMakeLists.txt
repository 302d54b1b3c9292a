target_sources(repencil_core PRIVATE agree.cpp communicator.cpp mpi.cpp progress.cpp)
