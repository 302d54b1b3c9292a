# What `cmake --install` puts in place. Every path is relative to the prefix, so the tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(libraries repencil repencil_fftw_mpi)
set(packages repencil repencil-fftw-mpi)
if(TARGET repencil_fortran)
  list(APPEND libraries repencil_fortran)
  list(APPEND packages repencil-fortran)
  # A compiled module serves one compiler and architecture, so it lies with the libraries.
  install(DIRECTORY ${PROJECT_BINARY_DIR}/modules/ DESTINATION ${CMAKE_INSTALL_LIBDIR}/repencil)
  target_include_directories(repencil_fortran INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_LIBDIR}/repencil>)
endif()
set_target_properties(${libraries} PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)

# The component "runtime" is also what a wheel holds.
install(TARGETS ${libraries} EXPORT repencil INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}
        LIBRARY COMPONENT runtime NAMELINK_COMPONENT Unspecified)
if(REPENCIL_BUILD_COMMAND)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(repencil_command PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib} INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS repencil_command COMPONENT runtime)
endif()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/repencil TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/repencil)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/repencil)
configure_file(cmake/repencilConfig.cmake.in package/repencilConfig.cmake @ONLY)
write_basic_package_version_file(package/repencilConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT repencil NAMESPACE repencil:: FILE repencilTargets.cmake DESTINATION ${package_dir})
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM MPI_CXX_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_flags)
list(TRANSFORM MPI_CXX_COMPILE_DEFINITIONS PREPEND -D OUTPUT_VARIABLE mpi_definitions)
string(JOIN " " mpi_flags ${mpi_flags} ${mpi_definitions})
string(JOIN " " mpi_libraries ${MPI_CXX_LIBRARIES})
foreach(package IN LISTS packages)
  configure_file(cmake/${package}.pc.in pkgconfig/${package}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/pkgconfig/${package}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
