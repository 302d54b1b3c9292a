// Reads off a schedule what it will do and need.
#pragma once

#include <repencil/report.hpp>

#include "device/executor.hpp"

namespace repencil::core {

/// Without times, and with only the exchange buffers as workspace.
Report report_of(const Schedule& schedule);

void count_sweeps(const Schedule& schedule, const Executor& executor, Report& report);

}  // namespace repencil::core
