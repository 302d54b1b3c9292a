// Which choices a job and its options allow, and which of them are worth timing. It needs no MPI.
#pragma once

#include <repencil/options.hpp>

#include <functional>
#include <vector>

#include "plan/choice.hpp"
#include "plan/job.hpp"

namespace repencil::core {

/// Reads a choice, and fills what it leaves out from the estimate. Throws, on this rank alone, unless it can
/// run here and keeps the layouts that the program relies on.
Choice checked_choice(std::string_view text, const Job& job, const Options& options);

/// The choice that is pinned, or else the estimate. Throws for faulty options of the tuner too.
Choice untimed_choice(const Job& job, const Options& options);

/// The estimate, with a transport that the tuner may try.
Choice first_candidate(const Options& options);

/// Gives variants of a choice that differ from it in one respect.
using Dimension = std::function<std::vector<Choice>(const Choice&)>;

/// Those that the options leave open, the most telling first. Each treats all exchanges alike.
std::vector<Dimension> dimensions_of(const Job& job, const Options& options);

/// Varies the configuration of one of a direction's exchanges, and of the exchange that undoes it.
Dimension exchange_dimension(const Options& options, std::size_t exchange, std::size_t exchanges);

}  // namespace repencil::core
