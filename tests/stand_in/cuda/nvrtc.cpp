// NVRTC. The code of a kernel is a line that names its target, and then its source.
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

#include "stand_in/cuda/expression.hpp"

struct _nvrtcProgram {
  std::string source;
  std::string cubin;
  std::string ptx;
  std::string log;
};

namespace {

constexpr std::array architectures{75, 80, 86, 89, 90};

nvrtcResult measure(const std::string& text, std::size_t* size) {
  *size = text.empty() ? 0 : text.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult fetch(const std::string& text, char* to) {
  if (!text.empty()) std::memcpy(to, text.c_str(), text.size() + 1);
  return NVRTC_SUCCESS;
}

}  // namespace

extern "C" {

/// No real version, so that the kernel cache keeps this code apart from a GPU's.
nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = *minor = 0;
  return NVRTC_SUCCESS;
}

const char* nvrtcGetErrorString(nvrtcResult /*result*/) { return "NVRTC_ERROR"; }

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = architectures.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* list) {
  std::ranges::copy(architectures, list);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* /*name*/, int /*count*/,
                               const char* const* /*headers*/, const char* const* /*names*/) {
  *program = new _nvrtcProgram{source};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  constexpr std::string_view flag = "--gpu-architecture=";
  std::string target = "compute_75";
  for (int i = 0; i < count; ++i) {
    if (std::string_view(options[i]).starts_with(flag)) target = options[i] + flag.size();
  }
  try {
    if (std::ranges::count(architectures, std::stoi(target.substr(target.find('_') + 1))) == 0)
      throw std::runtime_error("invalid value for --gpu-architecture");
    stand_in::expression_in(program->source);
  } catch (const std::runtime_error& error) {
    program->log = error.what();
    return NVRTC_ERROR_COMPILATION;
  }
  (target.starts_with("sm_") ? program->cubin : program->ptx) = target + '\n' + program->source;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, std::size_t* size) {
  return measure(program->log, size);
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) { return fetch(program->log, log); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, std::size_t* size) {
  return measure(program->cubin, size);
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) { return fetch(program->cubin, cubin); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, std::size_t* size) { return measure(program->ptx, size); }
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* ptx) { return fetch(program->ptx, ptx); }
}
