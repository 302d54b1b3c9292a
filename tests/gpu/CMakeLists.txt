# The MPI suite again on a GPU, and what only a GPU has. Without one, all but gpu.compile are skipped.
add_library(repencil_gpu_checks OBJECT backend.cpp collective_test.cpp lifetime_test.cpp order_test.cpp
                                       plan_test.cpp)
target_compile_options(repencil_gpu_checks PRIVATE $<$<CONFIG:Release>:-O0>)
target_link_libraries(repencil_gpu_checks PUBLIC repencil repencil_test_main CUDA::cudart_static)
target_link_libraries(mpi_tests PRIVATE repencil_gpu_checks)

repencil_add_mpi_test(NAME gpu RANKS 1 2 3 4 LABELS gpu ENVIRONMENT TEST_BACKEND=cuda COMMAND mpi_tests)

add_executable(gpu_compile_tests compile_test.cpp)
target_link_libraries(gpu_compile_tests PRIVATE repencil_core GTest::gtest_main)
add_test(NAME gpu.compile COMMAND gpu_compile_tests)
