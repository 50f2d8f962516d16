// With G the gradient of the velocity, the Jacobian changes by G J, and its inverse K by K Q. Every rule here
// follows from those two, so the result is a form like any other.
#include <weakform/compiler/language/shape_derivative.hpp>

#include <ranges>
#include <utility>

#include <weakform/compiler/language/differentiate.hpp>
#include <weakform/compiler/language/fixed_rules.hpp>
#include <weakform/compiler/language/meshes.hpp>
#include <weakform/compiler/language/operators.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

Expr extreme_length(Op which, const std::vector<Expr>& vectors) {
  Expr square = pow(vectors[0], 2);
  for (const Expr& vector : vectors | std::views::drop(1)) square = apply(which, square, pow(vector, 2));
  return sqrt(square);
}

std::vector<Expr> rows_of(const Expr& matrix) {
  std::vector<Expr> rows;
  for (int row = 0; row < matrix.shape()[0]; ++row) rows.push_back(matrix[row]);
  return rows;
}

/// A length that is measured between vertices, written in terms of those.
Expr length_between_vertices(Kind kind, const Domain& domain) {
  const Op which = kind == Kind::min_cell_edge || kind == Kind::min_facet_edge ? Op::min : Op::max;
  if (needs_facet(kind)) return extreme_length(which, rows_of(FacetEdgeVectors(domain)));
  if (kind == Kind::circumradius) {
    const Expr gram = CellJacobian(domain).T() * CellJacobian(domain), squares = diag_vector(gram);
    return 0.5 * sqrt(dot(squares, inv(gram) * squares));
  }
  if (kind != Kind::cell_diameter) return extreme_length(which, rows_of(CellEdgeVectors(domain)));
  std::vector<Expr> chords;
  const std::vector<Expr> vertices = rows_of(CellVertices(domain));
  for (std::size_t b = 1; b < vertices.size(); ++b)
    for (std::size_t a = 0; a < b; ++a) chords.push_back(vertices[b] - vertices[a]);
  return extreme_length(which, chords);
}

/// What a facet's two sides share is taken from the first, since its rate must name one.
Rewriter siding_facets() {
  return rewrite_terminals([](Terminal terminal) {
    if (terminal.side == Side::none && needs_facet(terminal.symbol->kind) && same_on_both_sides(terminal))
      terminal.side = Side::plus;
    return terminal;
  });
}

/// The rate of change of each quantity, as a mesh moves at some velocity.
class Motion {
 public:
  Motion(const Expr& x, const Expr& velocity)
      : domain_(x.symbol()->domain.value()),
        velocity_(velocity),
        G_(grad(velocity)),
        // The first term turns with a manifold, and is zero on any other mesh.
        Q_(G_.T() * (Identity(domain_.gdim()) - grad(x)) - G_) {}

  [[nodiscard]] Rewriter differentiator() const {
    return weakform::differentiator([this](const Scalar& leaf) -> std::optional<Scalar> {
      if (!leaf.terminal()) return std::nullopt;
      Terminal terminal = *leaf.terminal();
      const Side side = std::exchange(terminal.side, Side::none);
      const std::optional<Pin> pin = std::exchange(terminal.pin, std::nullopt);
      const Scalar rate = pin ? pinning(*pin)(rate_of(terminal)) : rate_of(terminal);
      return side == Side::none ? rate : restriction(side)(rate);
    });
  }

  /// What is added to the rate of an integrand, since the measure changes.
  [[nodiscard]] Scalar from_measure(const Scalar& integrand, const Measure& measure) const {
    if (!measure.points) {
      const Expr rate = measure.entity == Entity::cell ? tr(G_) : facet_growth();
      return integrand * (measure.entity == Entity::interior_facet ? rate("+") : rate).scalars()[0];
    }
    // Vertices move along, but given points stay where they are.
    if (!measure.points->has_value()) return 0.0;
    if (domain_.gdim() > domain_.tdim())
      throw FormError(
          "a sum over given points of a manifold has no derivative by the coordinates, since the mesh would "
          "leave them.");
    Scalar drift;
    for (int i = 0; i < domain_.gdim(); ++i)
      drift += spatial_derivative(i)(integrand) * velocity_.scalars()[i];
    return -drift;
  }

 private:
  [[nodiscard]] Expr facet_growth() const {
    const Expr n = FacetNormal(domain_);
    return tr(G_) - dot(n, G_ * n);
  }

  [[nodiscard]] Scalar rate_of(const Terminal& terminal) const {
    const Symbol& symbol = *terminal.symbol;
    if (symbol.kind == Kind::constant) return 0.0;
    if (terminal.order() > 0) return rate_of_derivative(terminal);
    if (symbol.kind == Kind::coordinate) return velocity_.scalars()[terminal.component];
    if (symbol.element) return rate_of_value(terminal);
    return rate_of_geometry(Expr(terminal.symbol)).scalars()[terminal.component];
  }

  [[nodiscard]] Scalar rate_of_derivative(Terminal terminal) const {
    const int axis = terminal.axes().back();
    --terminal.derivative[axis];
    if (!terminal.sequence.empty()) terminal.sequence.pop_back();
    Scalar rate = spatial_derivative(axis)(rate_of(terminal));
    for (int i = 0; i < domain_.gdim(); ++i)
      rate += spatial_derivative(i)(terminal) * Q_(i, axis).scalars()[0];
    return rate;
  }

  /// Only Piola's maps change the value of a function whose dofs stay.
  [[nodiscard]] Scalar rate_of_value(const Terminal& terminal) const {
    const Basis& basis = basis_of(terminal);
    if (basis.mapping == Mapping::identity) return 0.0;
    const int within =
        source_of(terminal.symbol->element.value(), domain_.gdim(), terminal.component).component;
    const Shape shape = basis.value_shape(domain_.gdim());
    std::vector<Scalar> components;
    for (Terminal other = terminal; std::ssize(components) < size_of(shape);) {
      other.component = terminal.component - within + static_cast<int>(components.size());
      components.emplace_back(other);
    }
    const bool covariant = basis.mapping == Mapping::covariant || basis.mapping == Mapping::double_covariant;
    const Expr value(shape, std::move(components), {});
    const Expr map = covariant ? Q_.T() : G_ - tr(G_) * Identity(domain_.gdim());
    return (value.rank() == 1 ? map * value : map * value + value * map.T()).scalars()[within];
  }

  [[nodiscard]] Expr rate_of_geometry(const Expr& g) const {
    const Symbol& symbol = *g.symbol();
    const bool flat_facets = domain_.affine() || (domain_.degree() == 1 && domain_.tdim() == 2);
    switch (symbol.kind) {
      case Kind::facet_normal: return Q_.T() * g - dot(g, Q_.T() * g) * g;
      case Kind::cell_normal: return -(G_.T() * g);
      case Kind::jacobian:
      case Kind::facet_jacobian: return G_ * g;
      case Kind::jacobian_inverse: return g * Q_;
      case Kind::jacobian_determinant: return g * tr(G_);
      case Kind::facet_jacobian_determinant: return g * facet_growth();
      case Kind::cell_vertices: return velocities_of_vertices();
      case Kind::cell_volume:
        if (domain_.affine()) return g * tr(G_);
        if (domain_.gdim() == domain_.tdim()) return g * cell_avg(tr(G_));
        break;
      case Kind::facet_area:
        if (flat_facets) return g * facet_growth();
        break;
      case Kind::facet_edge_vectors:
        if (flat_facets) return g * G_.T();
        break;
      case Kind::facet_diameter:
      case Kind::min_facet_edge:
      case Kind::max_facet_edge:
        if (!flat_facets) break;
        [[fallthrough]];
      case Kind::circumradius:
      case Kind::cell_diameter:
      case Kind::min_cell_edge:
      case Kind::max_cell_edge: return length_between_vertices(symbol.kind, domain_).map(differentiator());
      default: break;
    }
    throw FormError(describe(symbol),
                    " has no derivative by the coordinates on these cells, which are curved or have curved "
                    "facets. Use CellDiameter.");
  }

  [[nodiscard]] Expr velocities_of_vertices() const {
    std::vector<Expr> velocities;
    for (const ReferencePoint& vertex : reference_cell(domain_.cell()).vertices)
      velocities.push_back(velocity_.map(pinning({vertex})));
    return as_tensor(velocities);
  }

  Domain domain_;
  Expr velocity_, G_, Q_;
};

/// The direction that was given or the default, whose context is added to `context`.
Expr velocity_for(Context& context, const Expr& x, const std::optional<Expr>& direction) {
  const Domain& domain = x.symbol()->domain.value();
  if (!direction && context.arguments[1])
    throw FormError(
        "the derivative of a bilinear form would have three arguments. Give a function as its direction.");
  const Expr velocity =
      direction ? *direction : Expr(argument_symbol({domain, domain.geometry}, context.arguments[0] ? 1 : 0));
  if (velocity.shape() != x.shape() || !velocity.free_indices().empty() || velocity.is_condition()) {
    throw FormError("the direction of a derivative by the coordinates must be a vector of shape ",
                    describe(x.shape()), ", and this has shape ", describe(velocity.shape()), ".");
  }
  for (int number = 0; number < 2; ++number) {
    if (const SymbolPtr& argument = velocity.context().arguments[number];
        argument && context.arguments[number])
      throw FormError("the direction of this derivative is ", describe(*argument),
                      ", but the form has one already. Leave the direction out, or give a function.");
  }
  Context located = velocity.context();
  located.merge(x.context());
  context.merge(located);
  if (context.spans_meshes)
    throw FormError("there is no derivative by the coordinates of what lives on several submeshes.");
  return velocity.with(located);
}

}  // namespace

bool is_coordinates(const Expr& e) {
  const SymbolPtr symbol = e.symbol();
  return symbol && symbol->kind == Kind::coordinate;
}

Form shape_derivative(const Form& form, const Expr& x, const std::optional<Expr>& direction) {
  Context context{form.context().located, {}, form.context().spans_meshes};
  for (const SymbolPtr& argument : form.arguments()) context.merge(Expr(argument).context());
  const Motion motion(x, velocity_for(context, x, direction));
  Rewriter differentiate = motion.differentiator(), side = siding_facets();
  std::vector<Integral> integrals = with_fixed_rules(form).integrals();
  for (Integral& integral : integrals) {
    const Scalar integrand =
        integral.measure.entity == Entity::interior_facet ? side(integral.integrand) : integral.integrand;
    integral.integrand = differentiate(integrand) + motion.from_measure(integrand, integral.measure);
  }
  return {std::move(integrals), std::move(context)};
}

Expr shape_derivative(const Expr& e, const Expr& x, const std::optional<Expr>& direction) {
  Context context = e.context();
  const Motion motion(x, velocity_for(context, x, direction));
  return e.map(motion.differentiator()).with(std::move(context));
}

}  // namespace weakform
