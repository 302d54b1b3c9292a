target_sources(repencil_core PRIVATE info.cpp layouts.cpp plan.cpp)
set_property(SOURCE info.cpp DIRECTORY .. PROPERTY COMPILE_DEFINITIONS REPENCIL_VERSION="${PROJECT_VERSION}")

target_sources(repencil_core PRIVATE reproducible.cpp whole_array.cpp)
set_property(SOURCE reproducible.cpp DIRECTORY .. PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
