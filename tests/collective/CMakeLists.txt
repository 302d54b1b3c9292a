add_executable(test_collective device.cpp faults.cpp forms.cpp moves.cpp reductions.cpp reproducible.cpp
                               whole_array.cpp)
target_link_libraries(test_collective PRIVATE repencil_core repencil_test_main)
repencil_add_mpi_test(NAME collective RANKS 1 2 3 7 COMMAND test_collective)

add_executable(test_collective_lifetime lifetime.cpp)
target_link_libraries(test_collective_lifetime PRIVATE repencil)
foreach(case outliving throwing throwing-alone)
  repencil_add_mpi_test(NAME collective.${case} RANKS 2 COMMAND test_collective_lifetime ${case})
endforeach()
# The launcher ends that job with an error, as it should.
set_tests_properties(collective.throwing-alone.2 PROPERTIES PASS_REGULAR_EXPRESSION passed)

if(REPENCIL_SLOW_TESTS)
  add_executable(test_collective_large large.cpp)
  target_link_libraries(test_collective_large PRIVATE repencil repencil_test_main)
  repencil_add_mpi_test(NAME collective.large RANKS 2 LABELS slow COMMAND test_collective_large)
endif()
