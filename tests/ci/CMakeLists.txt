add_test(NAME ci COMMAND ${REPENCIL_TEST_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(ci PROPERTIES ENVIRONMENT "${REPENCIL_MPI_ENVIRONMENT};TEST_PROGRAM=$<TARGET_FILE:reliability_tests>")
