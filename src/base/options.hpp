// Options as the library uses them: with the variables applied, and as text.
#pragma once

#include <repencil/options.hpp>

#include <string>
#include <utility>
#include <vector>

namespace repencil::core {

std::string_view name(Effort effort);

/// Fills unset options from the REPENCIL_* variables, and checks every value. Throws on this rank alone.
Options with_variables(Options options);

/// Names and values of all options, or only of those that every rank must share.
std::vector<std::pair<std::string, std::string>> options_text(const Options& options, bool shared_only);

/// The seconds of REPENCIL_TIMEOUT; infinity if it sets no limit. Throws for a bad value.
double timeout_variable();

}  // namespace repencil::core
