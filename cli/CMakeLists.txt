add_compile_options($<$<CONFIG:Release>:-O1>)
add_subdirectory(workload)
