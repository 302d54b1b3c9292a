target_sources(repencil_core PRIVATE assembler.cpp build.cpp call_form.cpp choice.cpp chunks.cpp cost.cpp exchange.cpp fold.cpp
                                     halo.cpp job.cpp kinds.cpp line_plan.cpp partial_route.cpp placements.cpp route.cpp
                                     route_search.cpp schedule.cpp spectrum.cpp split.cpp sum.cpp summation.cpp tiles.cpp
                                     unpacked.cpp)
