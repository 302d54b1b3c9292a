// Keeps a plan within the option `workspace`.
#pragma once

#include "run/runner.hpp"

namespace repencil::core {

/// The choice, and then its variants from the fastest to the leanest.
std::vector<Choice> leaner_choices(const Choice& choice);

/// Throws on this rank alone.
[[noreturn]] void refuse_cap(std::int64_t cap, std::int64_t least);

/// Collective, within an `agree`: a runner of the fastest variant of `choice` that keeps the cap on all
/// ranks. If none does, it calls `refuse_cap`, and sets `refused` first.
std::shared_ptr<Runner> make_runner(const std::shared_ptr<const Context>& context, const Choice& choice,
                                    const std::shared_ptr<Workspace>& shared, bool& refused);

}  // namespace repencil::core
