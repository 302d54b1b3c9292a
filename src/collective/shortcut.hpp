// The short way for the calls of hot loops, where setting up CallSteps would cost as much as a message.
#pragma once

#include <repencil/collective.hpp>

#include "collective/group.hpp"

namespace repencil::core::collective {

/// Makes a blocking, unchecked call on the host if it is valid and needs nothing but its one MPI call.
/// Otherwise does nothing and returns false. That MPI call is the one that CallSteps would make, so each rank
/// decides alone.
bool take_shortcut(const Group& group, const Collective& call);

}  // namespace repencil::core::collective
