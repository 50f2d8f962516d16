// The values of a function at points of its mesh's cells.
#pragma once

#include <weakform/runtime/mesh/locate.hpp>
#include <weakform/runtime/space/function.hpp>

namespace weakform {

class Samples;

/// Refuses a space with a quadrature element. `reader` says what would need values between its points.
void require_values_everywhere(const FunctionSpace& space, std::string_view reader);

/// One value after another. This and the next read the function's ghosts as they are. A quadrature element
/// gives its value at the cell's nearest point of its rule.
std::vector<double> evaluate(const Function& function, std::span<const Location> locations);

/// Laid out as for a PointFunction. The samples may be of another mesh; see `inherited_values`
/// and `evaluate_extended`.
std::vector<double> evaluate(const Function& function, const Samples& samples);

}  // namespace weakform
