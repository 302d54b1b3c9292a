target_sources(repencil_core PRIVATE agree.cpp communicator.cpp mpi.cpp progress.cpp retire.cpp time_limit.cpp)
target_sources(repencil_core PRIVATE collective.cpp datatypes.cpp dispatch.cpp group.cpp mpi_guard.cpp signature.cpp
                                     shortcut.cpp steps.cpp transfer.cpp)
