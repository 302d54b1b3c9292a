target_sources(repencil_core PRIVATE gpu.cpp info.cpp layouts.cpp plan.cpp)
set_property(SOURCE info.cpp DIRECTORY .. PROPERTY COMPILE_DEFINITIONS REPENCIL_VERSION="${PROJECT_VERSION}")

target_sources(repencil_core PRIVATE reproducible.cpp whole_array.cpp)
set_property(SOURCE reproducible.cpp DIRECTORY .. PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

find_package(nlohmann_json REQUIRED)
target_link_libraries(repencil_core PRIVATE nlohmann_json::nlohmann_json)
target_sources(repencil_core PRIVATE json.cpp c/arrays.cpp c/collectives.cpp c/convert.cpp c/plans.cpp c/system.cpp)
