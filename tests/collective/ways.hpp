// The ways in which one collective call can be made, all of which must give one result.
#pragma once

#include <gtest/gtest.h>

#include <repencil/communicator.hpp>

#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "collective/dispatch.hpp"
#include "support/errors.hpp"

namespace repencil::test {

namespace inner = core::collective;

using Verb = Collective::Verb;
using Ints = std::vector<int>;
using Counts = std::vector<std::int64_t>;

inline Ints run_of(int first, int count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Makes a call and returns when it is complete.
using Way = std::function<void(const Collective&)>;

/// Blocking and as a request, with and without checks. The unchecked request also has counts that are past
/// what MPI is taken to accept, as has the checked blocking call.
inline void each_way(const std::function<void(const Way&)>& body, Communicator comm = Communicator::world()) {
  for (const bool checks : {true, false}) {
    for (const bool blocking : {true, false}) {
      SCOPED_TRACE(std::string(checks ? "checked" : "unchecked") + (blocking ? ", blocking" : ", request"));
      comm.set_checks(checks);
      const std::int64_t limit =
          std::exchange(inner::largest_count, checks == blocking ? 100 : inner::largest_count);
      body([&](const Collective& call) { blocking ? comm.run(call) : comm.start(call).wait(); });
      inner::largest_count = limit;
    }
  }
}

template <class T>
Collective call_on(Verb verb, int root, const std::vector<T>& in, std::vector<T>& out) {
  return {verb, root, Datatype::of<T>(), {}, {in.data(), std::ssize(in)}, {out.data(), std::ssize(out)}};
}

/// Every move, with every root of interest, empty parts, gaps and one buffer as both, against a serial model.
void check_moves(const Way& way, const Datatype& datatype);

}  // namespace repencil::test
