// The values of a function on a mesh that was refined from its own, found through the parent maps.
#pragma once

#include <optional>

#include <weakform/runtime/space/function.hpp>

namespace weakform {

class Samples;

/// Collective. Laid out as for a PointFunction. There are none unless the samples' mesh is nested in the
/// function's.
std::optional<std::vector<double>> inherited_values(const Function& function, const Samples& samples);

}  // namespace weakform
