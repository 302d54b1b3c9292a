target_sources(repencil_core PRIVATE box.cpp box_list.cpp grid.cpp layout.cpp node_cuts.cpp nodes.cpp partition.cpp)
