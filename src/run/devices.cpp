#include "run/devices.hpp"

#include "base/error.hpp"
#include "cpu/executor.hpp"
#include "device/host_memory.hpp"
#include "transport/registry.hpp"

namespace repencil::core {
namespace {

void require_cpu(Device device) {
  if (device != Device::cpu) fail(ErrorCode::unavailable, "device cuda is unavailable: not in this build");
}

}  // namespace

std::unique_ptr<Executor> make_executor(const Options& options) {
  require_cpu(options.device);
  return make_cpu_executor(options);
}

Memory allocate_zeroed(Device device, std::int64_t bytes) {
  require_cpu(device);
  return allocate_host(bytes);
}

std::vector<Feature> device_features() {
  return {{"cpu", true, "host memory"}, {"cuda", false, "not in this build"}};
}

Choice estimated_choice(const Options& options) {
  const bool cpu = options.device == Device::cpu;
  Way way = way_for(*options.transport, options.device);
  way.chunks = options.chunks.value_or(0);
  // A plane that spills from a core's own cache into the shared one still beats another sweep over memory.
  const std::int64_t tile_bytes = cpu ? 6 << 20 : std::int64_t{1} << 60;
  return {.tile_bytes = options.tile_bytes.value_or(tile_bytes), .padded = cpu, .ways = {{{way}, {way}}}};
}

}  // namespace repencil::core
