// The REPENCIL_* variables of the environment. Their names may have any letter case.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace repencil::core {

/// REPENCIL_<NAME>.
std::string variable_name(std::string_view name);

/// The trimmed value of that variable, unless it is unset or blank.
std::optional<std::string> variable(std::string_view name);

/// The job's first rank warns of each variable that is none of `known`. That is no error, because module
/// systems and other versions of the library have variables of their own.
void warn_of_unknown_variables(std::span<const std::string_view> known);

}  // namespace repencil::core
