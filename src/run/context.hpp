// What all ranks have agreed on before a choice is made: the job, the options and who shares a node.
#pragma once

#include <repencil/communicator.hpp>
#include <repencil/options.hpp>

#include <memory>

#include "base/log.hpp"
#include "plan/job.hpp"

namespace repencil::core {

struct Context {
  /// Collective, within an `agree` on `own`. Checks the arguments, and that the layouts tile their shapes.
  Context(std::shared_ptr<const Communicator> own, const Problem& problem, const Options& given);

  /// Collective: throws `out_of_memory` on all ranks unless each host has the `bytes` of its ranks.
  void require_memory(const char* what, double bytes) const;

  std::shared_ptr<const Communicator> owner;
  /// A duplicate of the caller's, with checks. A call on the next two must follow a vote on it.
  const Communicator& comm;
  Communicator host;  ///< The ranks that share this rank's memory.
  Communicator node;  ///< The same, or fewer if the host is cut into pretend nodes.
  Job job;
  Options options;  ///< With the variables applied.
  Log log;
};

}  // namespace repencil::core
