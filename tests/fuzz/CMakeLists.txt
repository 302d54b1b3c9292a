# The parsers tell libFuzzer which branches an input takes; the rest of the library runs at its usual speed.
set(parsers base/options.cpp base/text.cpp geometry/box.cpp geometry/layout.cpp geometry/partition.cpp io/dtype.cpp
            io/npy_header.cpp plan/choice.cpp plan/job.cpp plan/route.cpp transport/codec.cpp transport/registry.cpp
            tune/candidates.cpp)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/src/)
set_property(SOURCE ${parsers} TARGET_DIRECTORY repencil_core APPEND PROPERTY COMPILE_OPTIONS -fsanitize=fuzzer-no-link)

foreach(name_and_runs npy_header:300000 shape:30000 options:30000)
  string(REPLACE : ";" name_and_runs ${name_and_runs})
  list(POP_FRONT name_and_runs name runs)
  add_executable(fuzz_${name} ${name}.cpp)
  target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${name} PRIVATE repencil_core)
  add_test(NAME fuzz.${name} COMMAND fuzz_${name} -seed=1 -runs=${runs} -max_len=300 -malloc_limit_mb=32 -verbosity=0
                                     -dict=${CMAKE_CURRENT_SOURCE_DIR}/${name}.dict)
  set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz TIMEOUT 600)
endforeach()
target_sources(fuzz_shape PRIVATE ${PROJECT_SOURCE_DIR}/workload/parse.cpp)
target_include_directories(fuzz_shape PRIVATE ${PROJECT_SOURCE_DIR})
