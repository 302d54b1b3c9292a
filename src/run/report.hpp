// Reads off a schedule what it will do and need.
#pragma once

#include <repencil/report.hpp>

#include "plan/schedule.hpp"

namespace repencil::core {

/// Without times, and with only the exchange buffers as workspace.
Report report_of(const Schedule& schedule);

}  // namespace repencil::core
