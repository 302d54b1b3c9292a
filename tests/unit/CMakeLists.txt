find_package(PkgConfig REQUIRED)
pkg_check_modules(ORACLE REQUIRED IMPORTED_TARGET fftw3 fftw3f fftw3l)

add_executable(repencil-unit-tests accuracy_test.cpp cluster.cpp geometry_test.cpp random_test.cpp)
target_link_libraries(repencil-unit-tests PRIVATE repencil_core GTest::gtest_main PkgConfig::ORACLE)
foreach(suite Accuracy Geometry Random)
  add_test(NAME unit.${suite} COMMAND repencil-unit-tests --gtest_filter=${suite}*)
endforeach()
