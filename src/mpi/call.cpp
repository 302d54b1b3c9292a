#include "mpi/call.hpp"

#include <cmath>
#include <utility>

#include "mpi/mpi.hpp"
#include "mpi/time_limit.hpp"

namespace repencil::core {

CallState& call_state() {
  thread_local CallState state;
  return state;
}

CallScope::CallScope(MPI_Comm comm, const char* name, std::optional<double> timeout)
    : outermost_(call_state().call.name == nullptr) {
  require_usable(comm);
  require_not_timed_out(comm);
  if (!outermost_) return;
  CallState& state = call_state();
  state.call = {name};
  if (!timeout) state.fault = attempt([&] { timeout = timeout_of(comm); });
  // A limit that is not positive is refused with the other options.
  if (timeout > 0 && timeout < HUGE_VAL) state.timeout = timeout;
}

CallScope::~CallScope() {
  if (outermost_) call_state() = {};
}

CallbackScope::CallbackScope() : outer_(std::exchange(call_state(), {})) {}

CallbackScope::~CallbackScope() { call_state() = outer_; }

}  // namespace repencil::core
