set(pytest -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python)
# One rank needs no launcher.
add_test(NAME python.1 COMMAND ${Python_EXECUTABLE} ${pytest})
set_tests_properties(python.1 PROPERTIES ENVIRONMENT "${REPENCIL_MPI_ENVIRONMENT};${environment}" LABELS languages)
repencil_add_mpi_test(NAME python RANKS 3 LABELS languages ENVIRONMENT ${environment}
                      COMMAND Python::Interpreter ${pytest})
repencil_add_mpi_test(NAME python.gpu RANKS 1 2 LABELS gpu ENVIRONMENT ${environment}
                      COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/gpu_arrays.py)
