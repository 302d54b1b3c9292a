add_executable(fortran_tests fortran_test.f90)
target_compile_options(fortran_tests PRIVATE -O0 $<$<Fortran_COMPILER_ID:GNU>:-fcheck=bounds>)
target_link_libraries(fortran_tests PRIVATE repencil::fortran)
repencil_add_mpi_test(NAME fortran RANKS 1 2 3 LABELS languages COMMAND fortran_tests)
