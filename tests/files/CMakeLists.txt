set(samples ${CMAKE_CURRENT_BINARY_DIR}/samples)
add_executable(npy_tests npy_test.cpp)
target_compile_definitions(npy_tests PRIVATE SAMPLES="${samples}")
target_link_libraries(npy_tests PRIVATE repencil_checks)

add_test(NAME npy.samples COMMAND ${REPENCIL_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/write_samples.py ${samples})
set_tests_properties(npy.samples PROPERTIES FIXTURES_SETUP npy)
repencil_add_mpi_test(NAME npy RANKS 1 2 7 LABELS files COMMAND npy_tests)
repencil_add_mpi_test(NAME npy.large RANKS 1 LABELS slow COMMAND npy_tests --gtest_also_run_disabled_tests
                      --gtest_filter=*DISABLED*)
set_tests_properties(npy.1 npy.2 npy.7 PROPERTIES FIXTURES_REQUIRED npy)
set_tests_properties(npy.1 npy.large.1 PROPERTIES RESOURCE_LOCK npy_scratch)
