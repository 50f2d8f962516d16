// With G the gradient of the velocity, the Jacobian changes by G J, and its inverse K by K Q. Every rule here
// follows from those two, so the result is a form like any other.
#include <weakform/compiler/language/shape_derivative.hpp>

#include <algorithm>
#include <utility>

#include <weakform/compiler/language/differentiate.hpp>
#include <weakform/compiler/language/fixed_rules.hpp>
#include <weakform/compiler/language/operators.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

/// The rate of change of each quantity, as a mesh moves at some velocity.
class Motion {
 public:
  Motion(const Expr& x, const Expr& velocity)
      : domain_(x.symbol()->domain.value()),
        velocity_(velocity),
        G_(grad(velocity)),
        // The second term turns with a manifold, and is zero on any other mesh.
        Q_(G_.T() * (Identity(domain_.gdim()) - grad(x)) - G_) {}

  [[nodiscard]] Rewriter differentiator() const {
    return weakform::differentiator([this](const Scalar& leaf) -> std::optional<Scalar> {
      if (!leaf.terminal()) return std::nullopt;
      Terminal terminal = *leaf.terminal();
      const Side side = std::exchange(terminal.side, Side::none);
      const Scalar rate = rate_of(terminal);
      return side == Side::none ? rate : restriction(side)(rate);
    });
  }

  /// The relative rate at which the measure grows.
  [[nodiscard]] Scalar growth(Entity entity) const {
    if (entity == Entity::cell) return tr(G_).scalars()[0];
    const Expr n = FacetNormal(domain_), rate = tr(G_) - dot(n, G_ * n);
    return (entity == Entity::interior_facet ? rate("+") : rate).scalars()[0];
  }

  /// A facet's area stands for that of its first side, whose rate needs the side named.
  [[nodiscard]] static Rewriter siding_areas() {
    return rewrite_terminals([](Terminal terminal) {
      if (terminal.symbol->kind == Kind::facet_area) terminal.side = Side::plus;
      return terminal;
    });
  }

 private:
  [[nodiscard]] Scalar rate_of(const Terminal& terminal) const {
    const Symbol& symbol = *terminal.symbol;
    if (symbol.kind == Kind::constant) return 0.0;
    if (terminal.order() > 0) return rate_of_derivative(terminal);
    if (symbol.kind == Kind::coordinate) return velocity_.scalars()[terminal.component];
    if (symbol.element) return rate_of_value(terminal);
    if (symbol.kind != Kind::facet_normal) return rate_of_size(terminal);
    const Expr n = FacetNormal(domain_), turn = Q_.T() * n;
    return (turn - dot(n, turn) * n).scalars()[terminal.component];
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
    std::vector<Scalar> components(size_of(shape));
    for (int c = 0; c < std::ssize(components); ++c)
      components[c] = Terminal{terminal.symbol, terminal.component - within + c};
    const bool covariant = basis.mapping == Mapping::covariant || basis.mapping == Mapping::double_covariant;
    const Expr value(shape, std::move(components), {});
    const Expr map = covariant ? Q_.T() : G_ - tr(G_) * Identity(domain_.gdim());
    return (value.rank() == 1 ? map * value : map * value + value * map.T()).scalars()[within];
  }

  [[nodiscard]] Scalar rate_of_size(const Terminal& terminal) const {
    const Kind kind = terminal.symbol->kind;
    if (!domain_.affine()) {
      throw FormError(describe(*terminal.symbol),
                      " has a derivative by the coordinates only on straight-sided intervals, triangles and "
                      "tetrahedra. On a tape, interpolate it into a DG0 function for the form to read.");
    }
    if (kind == Kind::cell_volume) return terminal * growth(Entity::cell);
    if (kind == Kind::facet_area) return terminal * growth(Entity::exterior_facet);
    // Nodes appear only in differences, so the first may as well stand still.
    if (kind == Kind::node)
      return (G_ * edge(0, terminal.component / domain_.gdim()))
          .scalars()[terminal.component % domain_.gdim()];
    constexpr std::array from_nodes{Kind::circumradius, Kind::cell_diameter, Kind::min_cell_edge,
                                    Kind::max_cell_edge};
    if (std::ranges::count(from_nodes, kind) == 0)
      throw FormError(describe(*terminal.symbol), " has no derivative by the coordinates.");
    return differentiator()(size_from_nodes(kind).scalars()[0]);
  }

  [[nodiscard]] Expr edge(int from, int to) const {
    const SymbolPtr node = geometry_symbol(Kind::node, domain_);
    const int gdim = domain_.gdim();
    std::vector<Scalar> components(gdim);
    for (int i = 0; i < gdim; ++i)
      components[i] = Scalar(Terminal{node, to * gdim + i}) - Scalar(Terminal{node, from * gdim + i});
    return {{gdim}, std::move(components), {}};
  }

  /// Of a simplex, whose diameter is its longest edge.
  [[nodiscard]] Expr size_from_nodes(Kind kind) const {
    if (kind == Kind::circumradius) {
      std::vector<Expr> edges;
      for (int k = 1; k <= domain_.tdim(); ++k) edges.push_back(edge(0, k));
      const Expr gram = as_tensor(edges) * as_tensor(edges).T(), squares = diag_vector(gram);
      return 0.5 * sqrt(dot(squares, inv(gram) * squares));
    }
    Expr extreme = pow(edge(0, 1), 2);
    for (int b = 2; b <= domain_.tdim(); ++b) {
      for (int a = 0; a < b; ++a)
        extreme = apply(kind == Kind::min_cell_edge ? Op::min : Op::max, extreme, pow(edge(a, b), 2));
    }
    return sqrt(extreme);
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
  return velocity.with(located);
}

}  // namespace

bool is_coordinates(const Expr& e) {
  const SymbolPtr symbol = e.symbol();
  return symbol && symbol->kind == Kind::coordinate;
}

Form shape_derivative(const Form& form, const Expr& x, const std::optional<Expr>& direction) {
  Context context{form.context().located, {}};
  for (const SymbolPtr& argument : form.arguments()) context.merge(Expr(argument).context());
  const Motion motion(x, velocity_for(context, x, direction));
  Rewriter differentiate = motion.differentiator(), side_areas = Motion::siding_areas();
  std::vector<Integral> integrals = with_fixed_rules(form).integrals();
  for (Integral& integral : integrals) {
    const Entity entity = integral.measure.entity;
    const Scalar integrand =
        entity == Entity::interior_facet ? side_areas(integral.integrand) : integral.integrand;
    integral.integrand = differentiate(integrand) + integrand * motion.growth(entity);
  }
  return {std::move(integrals), std::move(context)};
}

Expr shape_derivative(const Expr& e, const Expr& x, const std::optional<Expr>& direction) {
  Context context = e.context();
  const Motion motion(x, velocity_for(context, x, direction));
  return e.map(motion.differentiator()).with(std::move(context));
}

}  // namespace weakform
