find_package(PkgConfig REQUIRED)
pkg_check_modules(ORACLE REQUIRED IMPORTED_TARGET fftw3 fftw3f fftw3l)

add_executable(repencil-unit-tests accuracy_test.cpp cluster.cpp emulator.cpp geometry_test.cpp random_test.cpp)
set_source_files_properties(emulator.cpp PROPERTIES COMPILE_OPTIONS "-Wno-unknown-pragmas;-fno-strict-aliasing;$<$<CONFIG:Debug>:-O0>")
target_link_libraries(repencil-unit-tests PRIVATE repencil_core GTest::gtest_main PkgConfig::ORACLE)
foreach(suite Accuracy Geometry GpuKernels Large Random)
  add_test(NAME unit.${suite} COMMAND repencil-unit-tests --gtest_filter=${suite}*)
endforeach()
