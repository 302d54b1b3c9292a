target_sources(repencil_core PRIVATE error.cpp log.cpp options.cpp text.cpp trace.cpp)
target_link_libraries(repencil_core PRIVATE nlohmann_json::nlohmann_json)
