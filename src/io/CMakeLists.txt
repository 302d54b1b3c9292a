target_sources(repencil_core PRIVATE dtype.cpp file.cpp npy.cpp npy_header.cpp)
