#pragma once

#include <weakform/runtime/space/function.hpp>

namespace weakform {

/// Collective. Moves each node by the value that a function has there. Its element is that of the mesh's
/// geometry, or the discontinuous one with the same nodes. Where cells disagree, the one with the lowest
/// input number decides.
void displace(Mesh mesh, const Function& displacement);

}  // namespace weakform
