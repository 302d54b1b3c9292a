// Small checked calls, whose data travels with their check: they take one reduction instead of two.
#pragma once

#include <repencil/collective.hpp>

#include "collective/group.hpp"

namespace repencil::core::collective {

/// Whether a blocking call is of that kind. Ranks whose calls pass the checks answer alike.
bool can_be_carried(const Group& group, const Collective& call);

/// Such a call with its output allocated, which must happen only once however many ways are tried.
Collective with_output(Collective call);

enum class Carried {
  done,
  not_tried,  ///< The communicator has no relay yet, or this rank sees something amiss.
  disputed,   ///< The relay has found that the ranks differ, and a vote must find out how.
};

/// Tries such a call on the communicator's relay.
Carried carry(Group& group, const Collective& call);

}  // namespace repencil::core::collective
