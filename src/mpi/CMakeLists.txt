target_sources(repencil_core PRIVATE agree.cpp agreement.cpp call.cpp device_queue.cpp mpi.cpp mpi_guard.cpp
                                     neighbour_vote.cpp progress.cpp relay.cpp retire.cpp time_limit.cpp)
