target_sources(repencil_core PRIVATE copy.cpp executor.cpp kernels.cpp line.cpp operator.cpp strip.cpp sweep.cpp
                                     transform.cpp workshop.cpp)
target_link_libraries(repencil_core PUBLIC hwy::hwy OpenMP::OpenMP_CXX)
set_property(SOURCE kernels.cpp DIRECTORY .. PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

target_sources(repencil_core PRIVATE exact_sum.cpp)
