# Most of the time that a source takes to compile goes to the same few headers, so they are compiled once.
set(REPENCIL_COMMON_HEADERS <algorithm> <atomic> <chrono> <complex> <filesystem> <functional> <map> <memory> <mutex>
                            <optional> <random> <span> <string> <variant> <vector>)

# repencil_precompile(target [headers...]): precompiles those for the target, after the common ones.
function(repencil_precompile target)
  set(headers ${REPENCIL_COMMON_HEADERS} ${ARGN})
  list(TRANSFORM headers REPLACE "<(.*)>" "$<$<COMPILE_LANGUAGE:CXX>:<\\1$<ANGLE-R>>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()
