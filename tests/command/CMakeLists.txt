add_test(NAME command COMMAND ${REPENCIL_TEST_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set(environment ${REPENCIL_MPI_ENVIRONMENT} TEST_PROGRAM=$<TARGET_FILE:repencil_command>
                TEST_MPIEXEC=${MPIEXEC_EXECUTABLE})
set_tests_properties(command PROPERTIES ENVIRONMENT "${environment}" LABELS command TIMEOUT 900)
