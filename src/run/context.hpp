// What all ranks have agreed on before a choice is made: the job, the options and who shares a node.
#pragma once

#include <repencil/communicator.hpp>
#include <repencil/options.hpp>

#include <memory>

#include "base/log.hpp"
#include "mpi/agree.hpp"
#include "plan/job.hpp"

namespace repencil::core {

class Context {
 public:
  /// Collective, in four calls of MPI: checks the arguments, makes the communicators and gathers the layouts.
  static std::shared_ptr<Context> open(MPI_Comm given, const Problem& problem, const Options& options);
  /// Collective, within an `agree` on `comm`: completes the job, and checks that its layouts tile their
  /// shapes.
  void complete();

  /// Collective, within an `agree`: throws `out_of_memory` unless each host has the `bytes` of its ranks.
  void require_memory(const char* what, double bytes) const;

  Communicator comm;  ///< A duplicate of the caller's, with checks.
  Communicator host;  ///< The ranks that share this rank's memory. A call on it must follow a vote on `comm`.
  Job job;
  Options options;          ///< With the variables applied.
  bool has_wisdom = false;  ///< Whether rank 0 names a file.
  Log log;

 private:
  /// Frees a communicator.
  struct Owner {
    Owner() = default;
    Owner(const Owner&) = delete;
    ~Owner();
    Communicator wrapped() const;

    MPI_Comm handle = MPI_COMM_NULL;
  };

  std::int64_t read_arguments(MPI_Comm given, const Problem& problem, const Options& given_options);
  void gather(MPI_Comm given);

  Owner own_comm_;
  Owner own_host_;
  Arguments arguments_;
  std::vector<std::int64_t> record_;   // What this rank tells all others.
  std::vector<std::int64_t> records_;  // Those of all ranks, until the job is complete.
  bool program_sets_nodes_ = false;
};

}  // namespace repencil::core
