// The runtime's calls on devices and errors, and what MPI says of CUDA.
#include <cstdlib>

#include "stand_in/cuda/streams.hpp"

using namespace stand_in;

extern "C" {

// No error is sticky here, since every breach aborts.
cudaError_t cudaGetLastError() { return cudaSuccess; }

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorMemoryAllocation ? "out of memory" : "invalid argument";
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = static_cast<int>(settings().devices);
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  enforce(device >= 0 && device < settings().devices, Rule::devices, "there is no GPU {}", device);
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  *properties = {.name = "a stand-in on the CPU, not a GPU"};
  properties->totalGlobalMem = settings().device_bytes;
  properties->major = static_cast<int>(settings().architecture / 10);
  properties->minor = static_cast<int>(settings().architecture % 10);
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int /*device*/) {
  const std::map<cudaDeviceAttr, std::int64_t> values{
      {cudaDevAttrComputeCapabilityMajor, settings().architecture / 10},
      {cudaDevAttrComputeCapabilityMinor, settings().architecture % 10},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, most_shared_bytes}};
  *value = static_cast<int>(values.at(which));
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  const Entry entry;
  enforce_no_capture("cudaDeviceSynchronize");
  wait_for_device();
  return cudaSuccess;
}

// A program finds these two before its MPI's own, since it links the stand-in first.
int MPIX_GPU_query_support(int /*type*/, int* supported) {
  *supported = static_cast<int>(settings().aware_mpi);
  return 0;
}

int MPIX_Query_cuda_support() {
  if (settings().old_mpich != 0) std::abort();
  return static_cast<int>(settings().aware_mpi);
}
}
