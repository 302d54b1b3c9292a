// The devices of this build.
#pragma once

#include <repencil/report.hpp>

#include <memory>
#include <vector>

#include "device/executor.hpp"
#include "plan/choice.hpp"

namespace repencil::core {

/// These throw `unavailable`, on this rank alone, for a device that is absent.
std::unique_ptr<Executor> make_executor(const Options& options, const Choice& choice);
Memory allocate_zeroed(Device device, std::int64_t bytes);

std::vector<Feature> device_features();

/// What `Choice::engine` and `Choice::kernel` may name on a device, and the tuner tries. The default is
/// first.
std::vector<Feature> engines_of(Device device);
std::vector<Feature> kernel_shapes_of(Device device);

/// What to do when nothing has been timed. `options` must have had the variables applied.
Choice estimated_choice(const Options& options);

}  // namespace repencil::core
