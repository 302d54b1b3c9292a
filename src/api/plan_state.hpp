// What a Plan holds.
#pragma once

#include <repencil/plan.hpp>

#include <array>
#include <cmath>
#include <memory>
#include <mutex>

#include "mpi/agree.hpp"
#include "mpi/mpi.hpp"
#include "mpi/retire.hpp"
#include "run/runner.hpp"

namespace repencil::core {

/// The layouts stay readable after `close`.
struct PlanState {
  std::shared_ptr<Runner> runner;
  Layout input;
  Layout output;
  Layout operator_layout;
  Device device;
  Tuning tuning;
  /// Those of this rank's part of the output, which `spectrum_tile` lists when it is first called.
  std::array<std::vector<std::int64_t>, max_axes> wave_numbers = {};
  std::once_flag numbered = {};

  /// The arrays of a call that nobody waits for may not outlive the plan.
  ~PlanState() {
    if (runner && runner->is_detached()) runner->abandon("it was destroyed");
  }

  Runner& open() const {
    if (!runner) fail(ErrorCode::misuse, "the plan is closed");
    return *runner;
  }

  /// Collective: an `agree` on the plan's communicator, that fails unless the plan is idle.
  template <class Work>
  void between_calls(const char* call, Work&& work) const {
    const std::shared_ptr<const Context> context = open().compiled().context;
    require_usable(context->comm);
    runner->meet(call);
    const CallScope scope(context->comm, call, context->options.timeout.value_or(HUGE_VAL));
    agree(context->comm, [&] {
      runner->require_idle();
      agree(context->comm);
      work(context->comm);
    });
  }

  /// Part of such work.
  Memory allocate(const Layout& layout, std::size_t element_bytes) const {
    const std::int64_t bytes = detail::bytes_for(layout, element_bytes);
    free_retired(runner->compiled().context->comm);
    return runner->compiled().allocate(bytes);
  }
};

}  // namespace repencil::core
