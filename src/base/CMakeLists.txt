target_sources(repencil_core PRIVATE atomic_file.cpp element.cpp error.cpp hash.cpp log.cpp options.cpp temporary.cpp
                                     text.cpp trace.cpp variables.cpp)
target_link_libraries(repencil_core PRIVATE nlohmann_json::nlohmann_json)
find_path(REPENCIL_XXHASH_INCLUDE xxhash.h REQUIRED)
target_include_directories(repencil_core SYSTEM PRIVATE ${REPENCIL_XXHASH_INCLUDE})
