add_executable(collective_tests agreement_test.cpp carried_test.cpp device_test.cpp faults_test.cpp forms_test.cpp
                                huge_test.cpp moves_test.cpp reductions_test.cpp reproducible_test.cpp whole_array_test.cpp)
target_link_libraries(collective_tests PRIVATE repencil_core repencil_test_main)
repencil_add_mpi_test(NAME collective RANKS 1 2 3 7 COMMAND collective_tests --gtest_filter=-Huge.*)
if(REPENCIL_SLOW_TESTS)
  repencil_add_mpi_test(NAME collective.huge RANKS 2 LABELS slow COMMAND collective_tests --gtest_filter=Huge.*)
endif()

add_executable(lifetime_tests lifetime.cpp)
target_link_libraries(lifetime_tests PRIVATE repencil)
foreach(case outliving throwing throwing-alone)
  repencil_add_mpi_test(NAME collective.${case} RANKS 2 COMMAND lifetime_tests ${case})
endforeach()
# The launcher ends that job with an error, as it should.
set_tests_properties(collective.throwing-alone.2 PROPERTIES PASS_REGULAR_EXPRESSION passed)
