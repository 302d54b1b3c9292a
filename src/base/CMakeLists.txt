target_sources(repencil_core PRIVATE error.cpp log.cpp options.cpp text.cpp)
