target_sources(repencil_core PRIVATE atomic_file.cpp error.cpp log.cpp options.cpp temporary.cpp text.cpp trace.cpp
                                     variables.cpp)
target_link_libraries(repencil_core PRIVATE nlohmann_json::nlohmann_json)
