target_sources(repencil_core PRIVATE arrays.cpp call_agreement.cpp cap.cpp compiled_plan.cpp context.cpp devices.cpp operators.cpp report.cpp
                                     runner.cpp)
