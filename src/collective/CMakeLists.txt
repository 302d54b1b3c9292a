target_sources(repencil_core PRIVATE carried.cpp collective.cpp communicator.cpp datatypes.cpp dispatch.cpp group.cpp shortcut.cpp
                                     signature.cpp steps.cpp transfer.cpp)
