// The comparisons on a GPU: with cuFFT's own plan of the whole array on one rank, and with a copy.
#include <cuda_runtime_api.h>
#include <cufftXt.h>
#include <nvrtc.h>

#include <algorithm>

#include "comparisons.hpp"
#include "fftw.hpp"
#include "workload/parse.hpp"
#include "workload/product.hpp"

namespace repencil::bench {
namespace {

using namespace cli;

void check(int status, const char* call) {
  if (status != 0) throw Error(ErrorCode::external, fmt::format("{} failed with status {}", call, status));
}

/// Divides a spectrum by 1 + k^2 and by the number of cells, in place. A row has one block.
std::function<void(void*)> multiply_kernel(const Shape& shape, const Shape& modes, bool single) {
  const std::string source = fmt::format(R"(
extern "C" __global__ void multiply({0}2* values) {{
  constexpr int n[] = {{{1}}}, axes = {2}, row = {3};
  {0} squares = 1;
  unsigned rest = blockIdx.x;
#pragma unroll
  for (int axis = axes - 2; axis >= 0; rest /= n[axis--]) {{
    const int i = rest % n[axis], k = min(i, n[axis] - i);
    squares += {0}(k) * k;
  }}
  for (int i = threadIdx.x; i < row; i += 128) {{
    const {0} k = min(i, n[axes - 1] - i), factor = {0}(1. / {4}) / (squares + k * k);
    {0}2& value = values[size_t(blockIdx.x) * row + i];
    value = {{value.x * factor, value.y * factor}};
  }}
}})",
                                         single ? "float" : "double", fmt::join(shape, ","), shape.size(),
                                         modes.back(), shape.product());
  cudaDeviceProp gpu{};
  check(cudaGetDeviceProperties(&gpu, select_gpu(MPI_COMM_SELF)), "cudaGetDeviceProperties");
  const std::string target = fmt::format("-arch=sm_{}{}", gpu.major, gpu.minor);
  const char* const option = target.c_str();
  nvrtcProgram program = nullptr;
  std::size_t size = 0;
  check(nvrtcCreateProgram(&program, source.c_str(), nullptr, 0, nullptr, nullptr), "nvrtcCreateProgram");
  check(nvrtcCompileProgram(program, 1, &option), "nvrtcCompileProgram");
  check(nvrtcGetCUBINSize(program, &size), "nvrtcGetCUBINSize");
  std::string cubin(size, 0);
  check(nvrtcGetCUBIN(program, cubin.data()), "nvrtcGetCUBIN");
  nvrtcDestroyProgram(&program);
  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  check(cudaLibraryLoadData(&library, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "cudaLibraryLoadData");
  check(cudaLibraryGetKernel(&kernel, library, "multiply"), "cudaLibraryGetKernel");
  return [kernel, rows = modes.product() / modes.back()](void* values) {
    void* arguments[] = {&values};
    check(cudaLaunchKernel(kernel, dim3(rows), dim3(128), arguments, 0, nullptr), "cudaLaunchKernel");
  };
}

std::function<void()> cufft_plan(const Shape& shape, bool single, const AnyArray& in, const AnyArray& out,
                                 int sign) {
  const cufftType type = !in.element().complex    ? (single ? CUFFT_R2C : CUFFT_D2Z)
                         : !out.element().complex ? (single ? CUFFT_C2R : CUFFT_Z2D)
                                                  : (single ? CUFFT_C2C : CUFFT_Z2Z);
  std::vector<int> lengths(shape.begin(), shape.end());
  cufftHandle handle = 0;
  check(cufftPlanMany(&handle, shape.size(), lengths.data(), nullptr, 1, 0, nullptr, 1, 0, type, 1),
        "cufftPlanMany");
  const std::shared_ptr<void> owner(nullptr, [handle](void*) { cufftDestroy(handle); });
  return [=, kept = owner] { check(cufftXtExec(handle, in.data(), out.data(), sign), "cufftXtExec"); };
}

/// Out of place and in place, unscaled, on this rank alone. Cosine and sine kinds meet the real transform.
Peer cufft_peer(Job job) {
  const int axes = job.shape.size();
  if (job.kinds()[0] >= Kind::dct1) job.transform.kinds = {Kind::rfft};
  const std::vector<Kind> kinds = job.kinds();
  const bool real = kinds == kinds_by_axis({Kind::rfft}, axes);
  if (axes > 3 || (!real && kinds != kinds_by_axis({Kind::fft}, axes)))
    refuse("cuFFT has no transform of kinds {} on {} axes", kinds_text(kinds), axes);
  Shape modes = job.shape;
  if (real) modes[axes - 1] = modes.back() / 2 + 1;
  const auto make = [](const Shape& shape, Element element) {
    const std::size_t bytes = shape.product() * element.bytes;
    return AnyArray({shape, Box::whole(shape)}, element, allocate(MPI_COMM_SELF, bytes, Device::cuda),
                    Device::cuda);
  };
  AnyArray field = make(job.shape, job.input_element());
  const AnyArray spectrum = make(modes, job.output_element());
  const auto multiply = job.op == Op::apply ? multiply_kernel(job.shape, modes, job.single) : [](void*) {};

  Peer peer;
  for (const AnyArray& out : real ? std::vector{spectrum} : std::vector{spectrum, field}) {
    const auto forward = cufft_plan(job.shape, job.single, field, out, CUFFT_FORWARD);
    const auto backward = cufft_plan(job.shape, job.single, out, field, CUFFT_INVERSE);
    const auto round_trip = [=] {
      forward();
      multiply(out.data());
      backward();
      out.synchronize();
    };
    peer.contenders.push_back({peer.contenders.empty() ? "cuFFT out of place" : "cuFFT in place", round_trip,
                               [field]() mutable { field.randomize(); }});
    if (peer.contenders.size() > 1) continue;
    const Product values(job.shape, !real);
    const Product expected = values.transformed(kinds);
    field.fill(std::cref(values));
    round_trip();
    forward();
    peer.error = spectrum.distance(MPI_COMM_SELF, [&](const Index& k) {
      return expected(k) * (job.op == Op::apply ? 1 / (1 + squared_wave_number(k, job.shape, kinds))
                                                : static_cast<double>(job.shape.product()));
    });
  }
  return peer;
}

Job on_gpu(Job job, Op op) {
  select_gpu();
  job.options.device = Device::cuda;
  job.op = op;
  return job;
}

Result against_cufft(const Job& job, const Settings& settings) {
  Peer peer;
  together(MPI_COMM_WORLD, [&] {
    if (rank_in(MPI_COMM_WORLD) == 0) peer = cufft_peer(job);
  });
  const Communicator world = Communicator::world();
  peer.contenders.resize(world.allreduce(peer.contenders.size(), max), {"cuFFT", [] {}});
  Workload ours(MPI_COMM_WORLD, job);
  Result result = contest(ours, ours.round_trip("repencil"), peer.contenders, settings);
  result.other_error = world.allreduce(peer.error, max);
  result.floor = 0;
  return result;
}

Result transform(const Job& job, const Settings& settings) {
  return against_cufft(on_gpu(job, Op::fft), settings);
}

Result apply(const Job& job, const Settings& settings) {
  return against_cufft(on_gpu(job, Op::apply), settings);
}

Result unscaled(Job job, const Settings& settings) {
  job.options.engine = "cufft";
  job.transform.norm = Norm::none;
  return transform(job, settings);
}

Result transposition(const Job& job, const Settings& settings) {
  Workload ours(MPI_COMM_WORLD, on_gpu(job, Op::transpose));
  Result result = contest(ours, ours.round_trip("repencil"), {}, settings);
  result.floor = 0;
  return result;
}

}  // namespace

std::vector<Comparison> gpu_comparisons() {
  return {{"gpu", "GPU transform", false, transform},
          {"gpu-apply", "GPU apply", true, apply},
          {"gpu-cufft", "GPU transform by engine cufft, unscaled", false, unscaled},
          {"gpu-transpose", "GPU transposition", true, transposition}};
}

}  // namespace repencil::bench
