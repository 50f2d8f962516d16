// Which mesh an integral is over, when its integrand lives on several.
#pragma once

#include <weakform/compiler/language/form.hpp>

namespace weakform {

/// The measure with its `domain` and `within` filled in, if a submesh is involved.
///
/// Coordinates and constants are at home anywhere. Of the meshes that the rest lives on, dx is over one of
/// facets if there is one. Otherwise an integral is over the smallest mesh that holds all those of the
/// highest dimension.
Measure on_its_meshes(Measure measure, const Scalar& integrand, const Context& context);

/// Whether a terminal has one value on a facet that its mesh has both sides of.
bool same_on_both_sides(const Terminal& terminal);

}  // namespace weakform
