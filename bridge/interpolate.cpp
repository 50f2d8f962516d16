#include <algorithm>

#include <weakform/bridge/unbound.hpp>
#include <weakform/compiler/language/check.hpp>
#include <weakform/compiler/lower.hpp>
#include <weakform/core/error.hpp>
#include <weakform/runtime/assembly/interpolate.hpp>

namespace weakform {

bool is_nodewise(const Expr& e, const Element& element) {
  const auto& basis = element.fields().front().basis;
  if (element.is_mixed() || !basis->lagrange || !basis->nodal) return false;
  return std::ranges::all_of(post_order(e.scalars()), [&](const Scalar& node) {
    const Terminal* terminal = node.terminal();
    if (!terminal || terminal->symbol->kind == Kind::constant) return true;
    if (terminal->symbol->kind != Kind::coefficient || terminal->order() > 0) return false;
    const Element& other = terminal->symbol->element.value();
    return !other.is_mixed() && other.fields().front().basis == basis;
  });
}

namespace {

/// What this element holds at one node, as an element.
Element at_one_node(const Element& element) {
  const Field& field = element.fields().front();
  return {"DG", element.cell(), 0, field.shape, {.symmetric = field.copies < size_of(field.shape)}};
}

BoundKernel kernel_for(const Expr& e, const FunctionSpace& space, Entity entity, bool by_node) {
  check_pointwise(e, entity);
  require_shape("an expression", e.shape(), space);
  const Domain domain = as_domain(space.mesh());
  if (const SymbolPtr& located = e.context().located; located && located->domain != domain) {
    throw FormError(
        "an expression can be interpolated only on its own mesh. Interpolate it there, and then "
        "interpolate that function.");
  }
  Anonymiser anonymiser(domain, by_node ? at_one_node : nullptr);
  const Element element = by_node ? at_one_node(space.element()) : space.element();
  Structure structure{{}, concat(domain.geometry.signature(), element.signature(), static_cast<int>(entity))};
  for (const Scalar& component : e.scalars()) structure.nodes.push_back(anonymiser(component));
  const auto lower_components = [&](std::span<const Scalar> components) {
    return lower_interpolation(components, {anonymiser.domain(), element}, entity);
  };
  return shared_kernel(std::move(structure), anonymiser, space.mesh(), lower_components).bound;
}

/// What an interpolant found for its last target, so that a time loop spends nothing on finding it again.
struct Prepared {
  FunctionSpace space;
  bool whole;
  Entity entity;
  bool by_node;
  BoundKernel kernel;
};

Prepared prepare(const Expr& e, const FunctionSpace& space, bool whole, Entity entity) {
  const bool by_node = whole && is_nodewise(e, space.element());
  return {space, whole, entity, by_node, kernel_for(e, space, entity, by_node)};
}

}  // namespace

BoundKernel interpolation_kernel(const Expr& e, const FunctionSpace& space) {
  return kernel_for(e, space, Entity::cell, false);
}

Interpolant as_interpolant(const Expr& e, Backend backend) {
  check_pointwise(e, Entity::exterior_facet);
  return Interpolant([e, backend, last = std::optional<Prepared>()](const FunctionSpace& space,
                                                                    const InterpolationPlan& plan,
                                                                    Array<double>& out) mutable {
    const Entity entity = plan.sides ? Entity::exterior_facet : Entity::cell;
    if (!last || last->space != space || last->whole != plan.whole || last->entity != entity)
      last = prepare(e, space, plan.whole, entity);
    if (last->by_node) return interpolate_at_nodes(space, last->kernel, out, backend);
    interpolate(space.mesh(), last->kernel, plan, out, backend);
  });
}

}  // namespace weakform
