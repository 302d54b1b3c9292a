// Runs stages on the CPU.
#pragma once

#include <repencil/options.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "device/executor.hpp"

namespace repencil::core {

std::unique_ptr<Executor> make_cpu_executor(const Options& options);

/// The names of those that this CPU can run, from `widest` down.
std::vector<std::string> instruction_sets(const std::optional<std::string>& widest);

}  // namespace repencil::core
