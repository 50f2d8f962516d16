#include <weakform/compiler/passes/pull_back.hpp>

#include <algorithm>
#include <map>
#include <utility>

#include <weakform/compiler/language/differentiate.hpp>
#include <weakform/compiler/language/operators.hpp>
#include <weakform/compiler/passes/geometry.hpp>

namespace weakform {
namespace {

/// Along an axis of the reference cell. A derivative of higher order than its polynomial vanishes.
Rewriter reference_derivative(int axis) {
  return differentiator([axis](const Scalar& leaf) -> std::optional<Scalar> {
    Terminal terminal = *leaf.terminal();
    if (!terminal.symbol->element) return 0.0;
    const Basis& basis = basis_of(terminal);
    ++terminal.derivative[axis];
    const int order = is_simplex(basis.cell) ? terminal.order() : terminal.derivative[axis];
    return order > basis.degree ? Scalar(0.0) : Scalar(terminal);
  });
}

/// Applies a Piola map, or its inverse if given the geometry's inverses.
Expr mapped(Mapping mapping, const Expr& value, const Expr& J, const Expr& K,
            const Expr& reciprocal_determinant) {
  const Expr covariant = K.T();
  const Expr contravariant = J * reciprocal_determinant;
  switch (mapping) {
    case Mapping::covariant: return covariant * value;
    case Mapping::contravariant: return contravariant * value;
    case Mapping::double_covariant: return covariant * value * covariant.T();
    case Mapping::double_contravariant: return contravariant * value * contravariant.T();
    default: return value;
  }
}

Expr left_inverse(const Expr& J) { return inv(J.T() * J) * J.T(); }

class PullBack {
 public:
  explicit PullBack(const Domain& domain)
      : domain_(domain),
        geometry_{Geometry(domain, Side::none), Geometry(domain, Side::minus)},
        rewrite_([this](const Scalar& node, std::span<const Scalar> operands) {
          if (node.op() == Op::variable) return operands[0];
          return node.terminal() ? of_terminal(*node.terminal()) : node.with(operands);
        }) {
    for (int a = 0; a < domain.tdim(); ++a) along_.push_back(reference_derivative(a));
  }

  Scalar operator()(const Scalar& physical) { return rewrite_(physical); }
  [[nodiscard]] const Geometry& geometry(Side side = Side::none) const {
    return geometry_[side == Side::minus ? 1 : 0];
  }

 private:
  Scalar of_terminal(Terminal terminal) {
    const Kind kind = terminal.symbol->kind;
    if (kind == Kind::constant) return terminal.order() > 0 ? Scalar(0.0) : terminal.plain();
    const std::optional<Pin> pin = std::exchange(terminal.pin, std::nullopt);
    // What the sides share is taken from the first, so that equal things are seen to be equal.
    const bool shared =
        (kind == Kind::coordinate && terminal.order() == 0 && !pin && !domain_.may_be_periodic) ||
        kind == Kind::facet_area;
    const bool opposite = kind == Kind::facet_normal && terminal.side == Side::minus &&
                          terminal.order() == 0 && domain_.gdim() == domain_.tdim();
    if (terminal.side == Side::plus || shared || opposite) terminal.side = Side::none;

    const Geometry& here = geometry(terminal.side);
    Scalar value =
        terminal.symbol->element ? value_of(terminal) : here.quantity(kind).scalars()[terminal.component];
    const bool on_facets = terminal.symbol->element && basis_of(terminal).cell != domain_.cell();
    for (const int axis : terminal.axes()) {
      const Expr K = on_facets ? left_inverse(here.facet_jacobian()) : here.K;
      Scalar sum;
      for (int a = 0; a < K.shape()[0]; ++a) sum += K(a, axis).scalars()[0] * along_[a](value);
      value = sum;
    }
    if (pin) value = Scalar(pinnings_.try_emplace(*pin, pinning(*pin)).first->second(value));
    return opposite ? -value : value;
  }

  [[nodiscard]] Scalar value_of(const Terminal& terminal) const {
    const ComponentSource source =
        source_of(terminal.symbol->element.value(), domain_.gdim(), terminal.component);
    const Basis& basis = basis_of(terminal);
    std::vector<Scalar> reference(size_of(basis.reference_shape));
    for (int c = 0; c < std::ssize(reference); ++c) {
      reference[c] = Terminal{
          terminal.symbol, c, {}, terminal.side, source.field, source.copy + (terminal.imaginary ? 1 : 0)};
    }
    const Geometry& here = geometry(terminal.side);
    const Expr value(basis.reference_shape, std::move(reference), {});
    return mapped(basis.mapping, value, here.J, here.K, 1 / here.determinant).scalars()[source.component];
  }

  Domain domain_;
  std::array<Geometry, 2> geometry_;
  std::vector<Rewriter> along_;
  std::map<Pin, Rewriter> pinnings_;
  Rewriter rewrite_;
};

}  // namespace

std::vector<Monomial> pull_back(const std::vector<Monomial>& monomials, const Domain& domain,
                                std::optional<Entity> entity) {
  PullBack pull(domain);
  const Scalar scale =
      !entity ? 1.0
              : (entity == Entity::cell ? pull.geometry().cell_scale() : pull.geometry().facet_scale())
                    .scalars()[0];
  ScalarMap<std::vector<Monomial>> expansions;
  const auto expansion_of = [&](const Scalar& argument) -> const std::vector<Monomial>& {
    if (!expansions.contains(argument)) expansions.emplace(argument, factorise_arguments(pull(argument)));
    return expansions.at(argument);
  };

  // The measure goes with the factors or with the test function's map, whichever has fewer entries.
  ScalarSet factors;
  for (const Monomial& m : monomials) factors.insert(m.factor);
  const bool few = std::ssize(factors) < domain.gdim() * domain.tdim();
  Monomials halfway;
  for (const auto& [test, trial, factor] : monomials) {
    for (const Monomial& part : expansion_of(test)) {
      halfway.add(part.test, trial,
                  few ? scale * pull(factor) * part.factor : scale * part.factor * pull(factor));
    }
  }
  Monomials result;
  for (const auto& [test, trial, factor] : halfway.terms()) {
    for (const Monomial& part : expansion_of(trial)) result.add(test, part.trial, factor * part.factor);
  }
  return result.terms();
}

std::vector<Monomial> pull_back_for_interpolation(std::span<const Scalar> components, const Space& space) {
  PullBack pull(space.domain);
  const Geometry& geometry = pull.geometry();
  const SymbolPtr test = argument_symbol(space, 0);
  Monomials result;
  for (int f = 0; const Field& field : space.element.fields()) {
    const Shape shape = field.value_shape(space.domain.gdim());
    std::vector<Scalar> value(size_of(shape));
    for (std::size_t c = 0; c < value.size(); ++c) value[c] = pull(components[c]);
    components = components.subspan(value.size());

    const Expr reference =
        mapped(field.basis->mapping, {shape, value, {}}, geometry.K, geometry.J, geometry.determinant);
    for (int copy = 0; copy < field.copies; ++copy) {
      const int part = copy % field.numbers_in_a_value();
      const auto first = std::ranges::find(field.copy_of, copy - part) - field.copy_of.begin();
      for (int c = 0; c < size_of(field.basis->reference_shape); ++c) {
        const Scalar& number = reference.scalars()[first + c];
        result.add(Terminal{test, c, {}, Side::none, f, copy}, 1.0,
                   part == 0 ? number.real() : number.imaginary());
      }
    }
    ++f;
  }
  return result.terms();
}

ScalarMap<std::string> geometry_names(const Domain& domain) {
  ScalarMap<std::string> names;
  const auto name = [&](const Expr& e, const std::string& label) {
    for (int c = 0; c < std::ssize(e.scalars()); ++c) {
      const Scalar& s = e.scalars()[c];
      const bool negated = s.is_negation();
      const std::string subscript = e.rank() == 2   ? concat(c / e.shape()[1], c % e.shape()[1])
                                    : e.rank() == 1 ? concat(c)
                                                    : "";
      names.try_emplace(negated ? s[1] : s, concat(negated ? "minus_" : "", label, subscript));
    }
  };
  for (const Side side : {Side::none, Side::minus}) {
    const Geometry geometry(domain, side);
    const std::string prefix = side == Side::minus ? "other_" : "";
    name(geometry.J, prefix + "J");
    name(geometry.determinant, prefix + "det_J");
    name(1 / geometry.determinant, prefix + "over_det_J");
    if (domain.gdim() == domain.tdim()) name(cofac(geometry.J), prefix + "cof");
    name(geometry.K, prefix + "K");
    name(geometry.cell_scale(), prefix + "scale");
    name(geometry.cell_scale() * geometry.K, prefix + "scaled_K");
    name(geometry.facet_scale(), prefix + "facet_scale");
    name(geometry.quantity(Kind::facet_normal), prefix + "normal");
  }
  return names;
}

}  // namespace weakform
