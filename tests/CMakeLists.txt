find_package(GTest REQUIRED)

# Tests spend their time in the library, so they are compiled for a short build.
add_compile_options($<$<CONFIG:Release>:-O1>)

add_library(repencil_test_main STATIC support/mpi_main.cpp)
target_include_directories(repencil_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(repencil_test_main PUBLIC GTest::gtest MPI::MPI_CXX)
add_subdirectory(collective)

add_subdirectory(unit)
