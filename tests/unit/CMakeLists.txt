add_executable(repencil-unit-tests accuracy_test.cpp cluster.cpp emulator.cpp geometry_test.cpp lines_test.cpp
                                   memory_test.cpp random_test.cpp route_test.cpp sum_test.cpp variant_test.cpp)
target_link_libraries(repencil-unit-tests PRIVATE repencil_core repencil_host_gpu GTest::gtest_main PkgConfig::ORACLE)
include(GoogleTest)
gtest_discover_tests(repencil-unit-tests TEST_PREFIX unit. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
