#include <algorithm>

#include <weakform/bridge/unbound.hpp>
#include <weakform/compiler/language/check.hpp>
#include <weakform/compiler/lower.hpp>
#include <weakform/core/error.hpp>
#include <weakform/runtime/assembly/interpolate.hpp>

namespace weakform {

bool is_nodewise(const Expr& e, const Element& element) {
  const auto& basis = element.fields().front().basis;
  if (element.is_mixed() || !(basis->lagrange || basis->rule) || !basis->nodal) return false;
  return std::ranges::all_of(post_order(e.scalars()), [&](const Scalar& node) {
    const Terminal* terminal = node.terminal();
    if (!terminal || terminal->symbol->kind == Kind::constant) return true;
    if (terminal->symbol->kind != Kind::coefficient || terminal->order() > 0 || terminal->pin) return false;
    const Element& other = terminal->symbol->element.value();
    return !other.is_mixed() && other.fields().front().basis == basis;
  });
}

namespace {

/// What this element holds at one node, as an element.
Element at_one_node(const Element& element) {
  const Field& field = element.fields().front();
  const Element real("DG", element.cell(), 0, field.shape, {.symmetric = field.is_symmetric()});
  return field.complex ? real.complex() : real;
}

/// What an interpolant found for its last target, so that a time loop spends nothing on finding it again.
struct Prepared {
  FunctionSpace space;
  bool whole;
  Entity entity;
  bool by_node = false;
  BoundKernel kernel = {};
  /// If the expression reads other submeshes: the cells on which it has a value.
  std::optional<std::vector<bool>> defined = {};
};

Prepared prepare(const Expr& e, const FunctionSpace& space, bool whole, Entity entity) {
  check_pointwise(e, entity);
  require_shape("an expression", e.shape(), space);
  if (e.is_complex()) require_complex(space);
  const Domain domain = as_domain(space.mesh());
  const SymbolPtr& located = e.context().located;
  const bool elsewhere = e.context().spans_meshes || (located && located->domain != domain);
  if (located && located->domain.value().root() != domain.root())
    throw FormError(
        "an expression can be interpolated only on its own mesh, or on a submesh. Interpolate it there, and "
        "then interpolate that function.");
  const bool by_node = whole && !elsewhere && is_nodewise(e, space.element());
  Anonymiser anonymiser(domain, by_node ? at_one_node : nullptr);
  const Element element = by_node ? at_one_node(space.element()) : space.element();
  Structure structure{{}, concat(domain.geometry.signature(), element.signature(), static_cast<int>(entity))};
  for (const Scalar& component :
       elsewhere ? place_pointwise(e.scalars(), domain) : std::vector(e.scalars().begin(), e.scalars().end()))
    structure.nodes.push_back(anonymiser(component));
  const auto lower_components = [&](std::span<const Scalar> components) {
    return lower_interpolation(components, {anonymiser.domain(), element}, entity);
  };
  const SharedKernel shared = shared_kernel(std::move(structure), anonymiser, space.mesh(), lower_components);
  Prepared prepared{space, whole, entity, by_node, shared.bound};
  if (elsewhere) prepared.defined = read_across_meshes(space.mesh(), shared.uses, prepared.kernel);
  return prepared;
}

}  // namespace

BoundKernel interpolation_kernel(const Expr& e, const FunctionSpace& space) {
  return prepare(e, space, false, Entity::cell).kernel;
}

Interpolant as_interpolant(const Expr& e, Backend backend) {
  // Where it will be read is not known yet, so it is checked where it has the most right to be.
  const bool only_in_cells = std::ranges::any_of(symbols_in(e.scalars()), [](const SymbolPtr& symbol) {
    return symbol->element && std::ranges::any_of(symbol->element->fields(), [](const Field& field) {
             return field.basis->rule.has_value();
           });
  });
  check_pointwise(e, only_in_cells ? Entity::cell : Entity::exterior_facet);
  return Interpolant::for_any_space(
      [e, backend, last = std::optional<Prepared>()](
          const FunctionSpace& space, const InterpolationPlan& plan, Array<double>& out) mutable {
        const Entity entity = plan.sides ? Entity::exterior_facet : Entity::cell;
        if (!last || last->space != space || last->whole != plan.whole || last->entity != entity)
          last = prepare(e, space, plan.whole, entity);
        if (last->by_node) return interpolate_at_nodes(space, last->kernel, out, backend);
        if (!last->defined) return interpolate(space.mesh(), last->kernel, plan, out, backend);
        interpolate(space.mesh(), last->kernel,
                    within(plan, *last->defined, space.dofmap().owned_size(), space.mesh().ranks()), out,
                    backend);
      });
}

}  // namespace weakform
