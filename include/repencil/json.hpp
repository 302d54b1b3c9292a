// Reports as JSON objects, whose keys are the names of the members.
#pragma once

#include <repencil/export.h>
#include <repencil/report.hpp>

#include <string>

namespace repencil::inline REPENCIL_ABI {

REPENCIL_API std::string json_text(const Report& report);
REPENCIL_API std::string json_text(const Preview& preview);
REPENCIL_API std::string json_text(const SystemInfo& info);

}  // namespace repencil::inline REPENCIL_ABI
