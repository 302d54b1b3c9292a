list(TRANSFORM MPI_CXX_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE flags)
set(environment ${REPENCIL_MPI_ENVIRONMENT} CXX=${CMAKE_CXX_COMPILER} CC=${CMAKE_C_COMPILER}
                MPIEXEC=${MPIEXEC_EXECUTABLE})
set(python ${REPENCIL_TEST_PYTHON})
if(REPENCIL_BUILD_FORTRAN)
  list(APPEND environment FC=${MPI_Fortran_COMPILER})
endif()
if(REPENCIL_BUILD_PYTHON)
  list(APPEND environment PYTHONPATH=${PROJECT_BINARY_DIR}/python)
  set(python ${Python_EXECUTABLE})
endif()
add_test(NAME docs COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/check_blocks.py ${PROJECT_BINARY_DIR}/modules
                           -I${PROJECT_SOURCE_DIR}/include -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX ${flags})
set_tests_properties(docs PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300 SKIP_RETURN_CODE 77)
