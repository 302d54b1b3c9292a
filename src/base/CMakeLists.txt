target_sources(repencil_core PRIVATE error.cpp log.cpp text.cpp)
