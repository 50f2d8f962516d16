// A mean is written out as its quadrature sum, in terminals that are pinned to the rule's points.
#include <weakform/compiler/language/degree.hpp>
#include <weakform/compiler/language/differentiate.hpp>
#include <weakform/compiler/language/meshes.hpp>
#include <weakform/compiler/language/operators.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

/// Each point repeats the expression in the kernel's code.
constexpr std::size_t most_points_of_mean = 1000;

/// The side that all of a scalar's restricted terminals are on, or "+" if they differ.
Side side_of(const Scalar& f) {
  Side side = Side::none;
  for (const Scalar& node : post_order(f))
    if (node.terminal() && node.terminal()->side != Side::none && side != Side::plus)
      side = node.terminal()->side;
  return side;
}

Scalar mean_of(const Scalar& f, const Context& context, bool over_facet) {
  const Domain domain =
      on_its_meshes(over_facet ? ds : dx, f, context).domain.value_or(context.located->domain.value());
  const QuadratureDegree chosen = choose_degree(settler()(f), domain);
  const Scheme scheme = chosen.sampled ? chosen.sampled->scheme : Scheme();
  const int degree = std::min(chosen.of_tensors, highest_quadrature_degree);
  const Quadrature rule =
      over_facet ? scheme.on_facet(domain.cell(), degree) : scheme.on_cell(domain.cell(), degree);
  if (rule.points.size() > most_points_of_mean)
    throw FormError("this mean would take ", rule.points.size(),
                    " quadrature points. Interpolate the expression into a space of lower degree first.");
  for (const Scalar& node : post_order(f))
    if (node.terminal() && node.terminal()->symbol->kind != Kind::constant &&
        domain_of(*node.terminal()).tdim() > domain.tdim())
      throw FormError("this mean is over a submesh of facets, and reads ", describe(*node.terminal()->symbol),
                      " of the cells. Use facet_avg.");
  Scalar scale = 1.0;
  if (!domain.affine()) {
    scale = (over_facet ? FacetJacobianDeterminant(domain) : abs(JacobianDeterminant(domain))).scalars()[0];
    if (const Side side = side_of(f); side != Side::none) scale = Scalar(restriction(side)(scale));
  }
  Scalar sum, measure;
  for (std::size_t q = 0; q < rule.points.size(); ++q) {
    Rewriter there = pinning({rule.points[q], over_facet});
    sum += rule.weights[q] * there(scale) * there(f);
    measure += rule.weights[q] * there(scale);
  }
  return sum / measure;
}

Expr mean_of(const Expr& f, bool over_facet) {
  if (f.is_condition()) throw FormError("a condition has no mean. Write conditional(condition, 1, 0).");
  if (!f.context().located) return f;
  return f.map([&](const Scalar& component) { return mean_of(component, f.context(), over_facet); });
}

}  // namespace

Expr cell_avg(const Expr& f) { return mean_of(f, false); }
Expr facet_avg(const Expr& f) { return mean_of(f, true); }

}  // namespace weakform
