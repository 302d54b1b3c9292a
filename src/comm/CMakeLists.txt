target_sources(repencil_core PRIVATE agree.cpp collective.cpp communicator.cpp datatypes.cpp device_queue.cpp dispatch.cpp
                                     group.cpp mpi.cpp mpi_guard.cpp progress.cpp retire.cpp shortcut.cpp signature.cpp
                                     steps.cpp time_limit.cpp transfer.cpp)
