// Small, awkward problems whose results are known without the library. Their size grows with the ranks.
#pragma once

#include <repencil/repencil.hpp>

#include <string>

#include "check/outcome.hpp"

namespace repencil::cli {

/// Each problem is collective on `comm`, and gives what this rank alone has seen.
struct Setting {
  Communicator comm;
  Options options;
};

Outcome try_transforms(const Setting& setting);
Outcome try_apply(const Setting& setting);
Outcome try_redistribution(const Setting& setting);
Outcome try_halo(const Setting& setting);
Outcome try_collectives(const Setting& setting, DeviceRoute route);
/// Leaves the file to the caller.
Outcome try_file(const Setting& setting, const std::string& path);

}  // namespace repencil::cli
