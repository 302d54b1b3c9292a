target_sources(repencil_core PRIVATE arena.cpp p2p.cpp registry.cpp self.cpp shared.cpp shared_memory.cpp)
