target_sources(repencil_core PRIVATE arrays.cpp context.cpp devices.cpp compiled_plan.cpp report.cpp runner.cpp)
