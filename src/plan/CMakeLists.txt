target_sources(repencil_core PRIVATE assembler.cpp build.cpp choice.cpp halo.cpp job.cpp kinds.cpp recipe.cpp route.cpp
                                     schedule.cpp)
target_sources(repencil_core PRIVATE unpacked.cpp)
