// A polynomial's value at any point is a weighted sum of its values at fixed nodes. So a sum over points
// becomes an integral with a rule on those nodes, whose kernel reads the weights of each point as an operand.
#pragma once

#include <weakform/compiler/passes/factorise.hpp>

namespace weakform {

/// That of nodes which determine each function in the integrand, and the product of its arguments.
int degree_for_points(const Scalar& integrand, const Domain& domain);

/// The nodes of the DG element of that degree, each with the weight 1.
Scheme rule_on_nodes(Cell cell, int degree);

/// Expects monomials that were pulled back without a measure.
std::vector<Monomial> read_at_points(const std::vector<Monomial>& monomials, const Domain& domain,
                                     int degree);

}  // namespace weakform
