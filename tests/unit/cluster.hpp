// Runs the schedules of all ranks against each other in one process.
#pragma once

#include <functional>
#include <vector>

#include "cpu/executor.hpp"
#include "run/operators.hpp"
#include "transport/packet.hpp"

namespace repencil::test {

class Cluster {
 public:
  /// If set, gives the executor of a GPU in place of the CPU's.
  static inline std::function<std::unique_ptr<core::Executor>()> make_gpu;

  /// `problems` has one entry for each rank, and so has `nodes`, unless all share one. `choice` is a part of
  /// one, as text.
  Cluster(const std::vector<Problem>& problems, const Options& options, const std::string& choice = "",
          const std::vector<int>& nodes = {});

  const core::Schedule& schedule(int rank) const { return ranks_[rank].schedule; }

  /// `in` and `out` give the address of a rank's field.
  using Arrays = std::function<void*(int rank, int field)>;
  /// A call on all fields, without operators.
  void run(core::Operation operation, core::Variant variant, const Arrays& in, const Arrays& out);
  using Operators = std::function<core::CallOperators(int rank)>;
  void run(core::Operation operation, core::Variant variant, const Arrays& in, int inputs, const Arrays& out,
           int outputs, const Operators& operators);

 private:
  /// What one MPI message would do.
  struct Delivery {
    core::Packet packet;
    std::byte* to;
  };

  struct Rank {
    core::Schedule schedule;
    std::unique_ptr<core::Executor> executor;
    core::Program program;  // Of the call at hand.
    core::Operators operators;
    std::vector<std::unique_ptr<core::Kernel>> kernels;
    std::map<std::string, core::Memory> memory;
    std::vector<std::byte*> addresses;
    std::vector<std::vector<Delivery>> deliveries;  // By exchange.
  };

  void allocate(int number);
  void connect(int exchange);
  void deliver(int number, std::size_t stage, int chunk);

  core::Job job_;
  std::vector<Rank> ranks_;
};

}  // namespace repencil::test
