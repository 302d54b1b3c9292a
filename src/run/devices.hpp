// The devices of this build.
#pragma once

#include <repencil/report.hpp>

#include <memory>
#include <vector>

#include "device/executor.hpp"
#include "plan/choice.hpp"

namespace repencil::core {

/// These throw `unavailable`, on this rank alone, for a device that is absent.
std::unique_ptr<Executor> make_executor(const Options& options);
Memory allocate_zeroed(Device device, std::int64_t bytes);

std::vector<Feature> device_features();

/// What to do when nothing has been timed. `options` must have had the variables applied.
Choice estimated_choice(const Options& options);

}  // namespace repencil::core
