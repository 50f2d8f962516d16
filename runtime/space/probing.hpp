// The values of a function at points in space, wherever on the ranks they lie. Both calls are collective.
#pragma once

#include <weakform/runtime/mesh/locate.hpp>
#include <weakform/runtime/space/function.hpp>

namespace weakform {

/// See Function::at.
std::vector<double> evaluate_at(const Function& function, std::span<const double> points, Outside outside);

/// For the points of another mesh, one value after another. Two meshes of a curved body do not cover the same
/// points, so the function is extended a little beyond its own.
std::vector<double> evaluate_extended(const Function& function, std::span<const Probe> probes);

}  // namespace weakform
