target_sources(repencil_core PRIVATE arrays.cpp context.cpp devices.cpp machine.cpp report.cpp runner.cpp)
