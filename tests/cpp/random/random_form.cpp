#include "random_form.hpp"

#include <weakform/bridge/bridge.hpp>
#include <weakform/compiler/language/degree.hpp>
#include <weakform/compiler/language/transform.hpp>

#include "random_expression.hpp"

namespace weakform {
namespace {

constexpr int most_dofs = 60;
constexpr int highest_default_degree = 7;

using SpelledElement = Spelled<Element>;
using SpelledForm = Spelled<Form>;

class Generator {
 public:
  Generator(const Mesh& mesh, unsigned seed) : mesh_(mesh), dice_(seed), grammar_{dice_, mesh.gdim()} {}

  RandomForm generate() {
    for (const Shape& shape : {Shape{}, Shape{mesh_.gdim()}, Shape{mesh_.gdim(), mesh_.gdim()}}) {
      std::vector<double> values(size_of(shape));
      for (double& value : values) value = dice_.fraction();
      const std::string text =
          concat("Constant(mesh, np.reshape([", join(values), "], ", describe(shape), "))");
      grammar_.constants.push_back(grammar_.name({Constant(mesh_, values, shape), text}));
    }
    const Spelled<FunctionSpace> W = space();
    const Function coefficient = random_function(W.value, dice_.below(1000));
    const Term w = grammar_.name({coefficient, concat("Function(", W.text, ")")});
    // Constant factors, polynomial ones and all others are each scheduled in their own way.
    const int kind = dice_.below(4);
    grammar_.functions = kind > 1;
    if (kind > 0) {
      grammar_.leaves = parts_of(w);
      const std::vector<Term> more = parts_of(function(space()));
      grammar_.leaves.insert(grammar_.leaves.end(), more.begin(), more.end());
    }
    const SpelledForm a = transformed(dice_.among(std::array{0, 1, 1, 2, 2, 2}), w);
    return {a.value, coefficient, concat(grammar_.script, "a = ", a.text, "\n")};
  }

 private:
  SpelledElement family(std::string_view name, int degree, const Shape& shape = {}, bool symmetric = false) {
    return {Element(name, mesh_.cell(), degree, shape, {.symmetric = symmetric}),
            concat("FiniteElement('", name, "', mesh.cell, ", degree,
                   shape.empty() ? "" : ", " + describe(shape), symmetric ? ", symmetry=True)" : ")")};
  }

  SpelledElement element(int levels) {
    const int tdim = mesh_.tdim();
    const bool simplex = is_simplex(mesh_.cell());
    const int way = dice_.below(10);
    const int step = dice_.below(2);
    if (way < 2 && levels > 0) {
      const SpelledElement a = element(levels - 1);
      const SpelledElement b = element(levels - 1);
      return {Element::mixed({a.value, b.value}), concat("MixedElement([", a.text, ", ", b.text, "])")};
    }
    if (way < 4 && tdim > 1)
      return family(dice_.among(std::array{"RT", "BDM", "N1curl", "N2curl"}), 1 + step);
    if (way == 4 && tdim > 1 && simplex) return family(dice_.one_in(2) ? "Regge" : "HHJ", step);
    const Shape shape(dice_.among(std::array{0, 0, 1, 1, 2}), mesh_.gdim());
    const bool symmetric = shape.size() == 2 && dice_.one_in(2);
    const int degree = dice_.below(3), bubble = simplex ? tdim + 1 : 2;
    // From degree 3, the dofs on a serendipity element's edges have signs.
    if (way == 5 && !simplex) return family("Serendipity", 2 + step + dice_.below(2), shape, symmetric);
    if (way == 5 && tdim > 1) return family("CR", 1, shape, symmetric);
    if (way == 4 && !simplex) return family("DPC", degree, shape, symmetric);
    if (way == 6 && step == 1) return family("Bubble", bubble, shape, symmetric);
    if (way == 6) {
      const SpelledElement a = family("Lagrange", 1, shape);
      const SpelledElement b = family("Bubble", bubble, shape);
      return {Element::enriched({a.value, b.value}), concat("EnrichedElement([", a.text, ", ", b.text, "])")};
    }
    return way == 7 ? family("DG", degree, shape, symmetric)
                    : family("Lagrange", degree + 1, shape, symmetric);
  }

  Spelled<FunctionSpace> space() {
    SpelledElement e = element(2);
    while (e.value.num_dofs() > most_dofs) e = element(2);
    return {{mesh_, e.value}, concat("FunctionSpace(mesh, ", e.text, ")")};
  }

  Term function(const Spelled<FunctionSpace>& V) {
    return grammar_.name({random_function(V.value, dice_.below(1000)), concat("Function(", V.text, ")")});
  }

  static std::vector<Term> parts_of(const Term& whole) {
    const Element& element = whole.value.element().value();
    if (!element.is_mixed()) return {whole};
    std::vector<Term> parts;
    for (int i = 0; i < element.num_parts(); ++i) {
      for (const Term& part : parts_of({whole.value.sub(i), concat("split(", whole.text, ")[", i, "]")}))
        parts.push_back(part);
    }
    return parts;
  }

  Term geometry(Entity entity) {
    const Spelled<Domain> mesh{mesh_, "mesh"};
    const int way = dice_.below(10);
    if (entity != Entity::cell && way < 4) return way == 0 ? CALL(FacetArea, mesh) : CALL(FacetNormal, mesh);
    if (way == 4) return CALL(CellDiameter, mesh);
    if (way == 5) return CALL(CellVolume, mesh);
    if (way == 6) return dice_.one_in(2) ? CALL(MinCellEdgeLength, mesh) : CALL(MaxCellEdgeLength, mesh);
    if (way == 7 && mesh.value.affine()) return CALL(Circumradius, mesh);
    return CALL(SpatialCoordinate, mesh);
  }

  Term restricted(const Term& x, Entity entity) {
    if (entity != Entity::interior_facet) return x;
    const int way = dice_.below(5);
    if (way == 0) return CALL(jump, x);
    if (way == 1) return CALL(avg, x);
    const Term n{FacetNormal(mesh_), "FacetNormal(mesh)"};
    if (way == 2 && x.value.rank() < 2) return CALL(jump, CALL(outer, x, n), n);
    const char* side = dice_.one_in(2) ? "+" : "-";
    return {x.value(side), concat(x.text, "('", side, "')")};
  }

  Term integrand(Entity entity, const std::vector<Term>& arguments) {
    const int rank = dice_.below(3);
    const auto factor = [&](std::size_t k) {
      const std::vector<Term> parts = k < arguments.size() ? parts_of(arguments[k]) : std::vector<Term>{};
      return restricted(grammar_.grow(rank, dice_.below(3) + (parts.empty() ? 1 : 0), parts), entity);
    };
    const Term left = grammar_.name(factor(0));
    const bool mirror = arguments.size() == 2 &&
                        arguments[0].value.element() == arguments[1].value.element() && dice_.one_in(2);
    const Term right =
        mirror ? Term{replace(left.value, {{arguments[0].value, arguments[1].value}}),
                      concat("replace(", left.text, ", {", arguments[0].text, ": ", arguments[1].text, "})")}
               : factor(1);
    const Term weight = restricted(grammar_.grow(0, dice_.below(2)), entity);
    return (grammar_.functions ? grammar_.function_of(weight) : weight) * CALL(inner, left, right);
  }

  SpelledForm integral(const std::vector<Term>& arguments) {
    auto [measure, text] =
        dice_.among(std::array<Spelled<Measure>, 4>{{{dx, "dx"}, {dx, "dx"}, {ds, "ds"}, {dS, "dS"}}});
    const std::vector<Term> leaves = grammar_.leaves;
    if (dice_.one_in(2)) grammar_.leaves.push_back(geometry(measure.entity));
    const Term f = integrand(measure.entity, arguments);
    grammar_.leaves = leaves;

    if (dice_.one_in(4)) {
      const bool both = dice_.one_in(2);
      measure = both ? measure({1, 2}) : measure(1);
      text += both ? "((1, 2))" : "(1)";
    }
    const QuadratureDegree chosen = choose_degree(f.value.scalars()[0], mesh_);
    if (!chosen.exact || chosen.degree > highest_default_degree || dice_.one_in(4)) {
      measure = measure.degree(dice_.below(6));
      text += concat("(degree=", *measure.quadrature_degree, ")");
    }
    return {f.value * measure, concat(f.text, " * ", text)};
  }

  /// `last` is the space of its last argument, if that matters.
  SpelledForm sum(int rank, std::optional<Spelled<FunctionSpace>> last = {}) {
    if (!last) last = space();
    std::vector<Term> arguments;
    if (rank > 0)
      arguments.push_back(grammar_.name(CALL(TestFunction, rank == 2 && dice_.one_in(3) ? space() : *last)));
    if (rank > 1) arguments.push_back(grammar_.name(CALL(TrialFunction, *last)));
    SpelledForm a = integral(arguments);
    if (!dice_.one_in(3)) return a;
    const SpelledForm b = integral(arguments);
    return {a.value - b.value, concat(a.text, " - ", b.text)};
  }

  SpelledForm transformed(int rank, const Term& w) {
    const int way = grammar_.leaves.empty() ? -1 : dice_.below(8);
    if (way == 0 && rank == 1) {
      const Spelled<FunctionSpace> V = space();
      const Term f = function(V);
      SpelledForm a = sum(2, V);
      return {action(a.value, f.value), concat("action(", a.text, ", ", f.text, ")")};
    }
    const bool differentiate = way >= 6 && rank > 0;
    SpelledForm a = sum(differentiate ? rank - 1 : rank);
    if (differentiate)
      return {derivative(a.value, w.value), concat("derivative(", a.text, ", ", w.text, ")")};
    if (way == 0 && rank == 2) return {adjoint(a.value), concat("adjoint(", a.text, ")")};
    if (way != 1) return a;
    const Term image = at({SpatialCoordinate(mesh_), "SpatialCoordinate(mesh)"}, {{0, "0"}}) * w;
    return {replace(a.value, {{w.value, image.value}}),
            concat("replace(", a.text, ", {", w.text, ": ", image.text, "})")};
  }

  Mesh mesh_;
  Dice dice_;
  Grammar grammar_;
};

}  // namespace

RandomForm random_form(const Mesh& mesh, unsigned seed) { return Generator(mesh, seed).generate(); }

Function random_function(const FunctionSpace& space, unsigned seed) {
  Dice dice(seed);
  Function function(space);
  // Dofs that are moments over small entities stand for large values.
  for (double& dof : function.values().overwrite()) dof = 0.3 * dice.fraction() + 1e-4 * dice.fraction();
  return function;
}

}  // namespace weakform
