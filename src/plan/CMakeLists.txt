target_sources(repencil_core PRIVATE assembler.cpp build.cpp choice.cpp halo.cpp job.cpp kinds.cpp line_plan.cpp route.cpp
                                     schedule.cpp)
target_sources(repencil_core PRIVATE unpacked.cpp)
