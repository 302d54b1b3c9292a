target_sources(repencil_core PRIVATE candidates.cpp search.cpp stopwatch.cpp tuner.cpp wisdom.cpp)
target_link_libraries(repencil_core PRIVATE nlohmann_json::nlohmann_json)
