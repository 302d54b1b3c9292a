#include "base/log.hpp"

#include <cstdio>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace repencil::core {

Log::Log(int rank, std::string subject) : subject_(std::move(subject)) {
  const std::optional<std::string> setting = variable("log");
  enabled_ = setting && parse_switch("REPENCIL_LOG", *setting) && rank == 0;
}

void Log::write(fmt::string_view format, fmt::format_args arguments) const noexcept {
  // A full or closed standard error must not end a simulation.
  attempt([&] { fmt::print(stderr, "repencil: {}: {}\n", subject_, fmt::vformat(format, arguments)); });
}

}  // namespace repencil::core
