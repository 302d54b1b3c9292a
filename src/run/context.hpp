// What all ranks have agreed on before a choice is made: the job, the options and who shares a node.
#pragma once

#include <repencil/communicator.hpp>
#include <repencil/options.hpp>

#include "base/log.hpp"
#include "plan/job.hpp"

namespace repencil::core {

struct Context {
  /// Collective. Checks the arguments, and that the layouts tile their shapes.
  Context(MPI_Comm parent, const Problem& problem, const Options& given);

  Communicator comm;  ///< A duplicate of the caller's.
  Communicator host;  ///< The ranks that share this rank's memory.
  Communicator node;  ///< The same, or fewer if the host is cut into pretend nodes.
  Job job;
  Options options;  ///< With the variables applied.
  Log log;
};

}  // namespace repencil::core
