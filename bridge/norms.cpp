#include <weakform/bridge/norms.hpp>

#include <cctype>
#include <cmath>

#include <weakform/compiler/language/operators.hpp>
#include <weakform/runtime/space/broken_copy.hpp>

namespace weakform {
namespace {

/// By how many degrees a value that is projected is resolved beyond the space.
constexpr int projection_rise = 3;

struct NormType {
  std::string_view name;
  bool has_value;
  Expr (*derivative)(const Expr&);
};

constexpr std::array norm_types{NormType{"L2", true, nullptr},  NormType{"H1", true, grad},
                                NormType{"H10", false, grad},   NormType{"Hdiv", true, div},
                                NormType{"Hdiv0", false, div},  NormType{"Hcurl", true, curl},
                                NormType{"Hcurl0", false, curl}};

const NormType& norm_named(std::string_view name) {
  const auto lower_case = [](unsigned char letter) { return std::tolower(letter); };
  std::vector<std::string_view> names;
  for (const NormType& type : norm_types) {
    if (std::ranges::equal(type.name, name, {}, lower_case, lower_case)) return type;
    names.push_back(type.name);
  }
  throw FormError("the norm must be one of ", join(names), ", not \"", name, "\".");
}

Form square_over(const Measure& measure, const Expr& e, const NormType& type) {
  const auto squared = [](const Expr& part) {
    return inner(real(part), real(part)) + inner(imag(part), imag(part));
  };
  Expr square = type.has_value ? squared(e) : 0;
  if (type.derivative) square += squared(type.derivative(e));
  return integrate(square, measure, {});
}

double root_of(const Form& square, const AssemblyOptions& options) {
  // A rule with a negative weight can take a sum of rounding errors below zero.
  return std::sqrt(std::abs(assemble_scalar(compile(square), options)));
}

/// Over the mesh that the integrand lives on.
Measure cells_of(const Expr& e) {
  return e.context().spans_meshes ? dx : dx.on(e.context().located->domain.value());
}

bool is_at_points(const FunctionSpace& space) {
  return std::ranges::any_of(space.element().fields(),
                             [](const Field& field) { return field.basis->rule.has_value(); });
}

int highest_degree(const Element& element) {
  int degree = 0;
  for (const Field& field : element.fields()) degree = std::max(degree, field.basis->degree);
  return degree;
}

/// Where quantities meet in a form: a mesh, their shape, and the degree to which they are resolved.
struct Meeting {
  Mesh mesh;
  Shape shape;
  int degree;
  bool complex;

  /// Nothing if no form on the mesh can hold the quantity as it is.
  [[nodiscard]] std::optional<Expr> as_it_is(const Quantity& quantity) const {
    if (const auto* function = std::get_if<Function>(&quantity.held))
      return function->space().mesh() == mesh ? std::optional(shaped(*function)) : std::nullopt;
    const auto* e = std::get_if<Expr>(&quantity.held);
    return e ? std::optional(shaped(*e)) : std::nullopt;
  }

  [[nodiscard]] Function copy_of(const Quantity& quantity) const {
    return std::visit([&](const auto& value) { return broken_copy(value, mesh, degree, shape, complex); },
                      quantity.held);
  }

  [[nodiscard]] Expr in_form(const Quantity& quantity) const {
    const std::optional<Expr> e = as_it_is(quantity);
    return e ? *e : copy_of(quantity);
  }

  /// Where one side has to be copied, a function on the other is too. What the copies miss is then small
  /// beside their difference, even where Piola's map makes a function no polynomial.
  [[nodiscard]] Expr difference(const Quantity& a, const Quantity& b) const {
    const bool written = std::holds_alternative<Expr>(a.held) || std::holds_alternative<Expr>(b.held);
    if (written || (as_it_is(a) && as_it_is(b))) return in_form(a) - in_form(b);
    const Function result = copy_of(a), subtracted = copy_of(b);
    const std::span<double> values = result.values().modify();
    std::ranges::transform(values, subtracted.values().read(), values.begin(), std::minus());
    return result;
  }

 private:
  /// One number stands for every component. Numbers become a constant, so that other ones share the kernel.
  [[nodiscard]] Expr shaped(const Expr& e) const {
    if (e.is_complex() && e.shape() != shape)
      return shaped(real(e)) + std::complex(0.0, 1.0) * shaped(imag(e));
    const bool numbers = std::ranges::all_of(e.scalars(), &Scalar::is_number) && !e.is_condition();
    if (e.shape() != shape && (!numbers || e.rank() > 0))
      throw FormError("this value has shape ", describe(e.shape()), ", and the space's values have shape ",
                      describe(shape), ".");
    if (!numbers) return e;
    std::vector<double> values(size_of(shape));
    for (std::size_t c = 0; c < values.size(); ++c) values[c] = e.scalars()[e.rank() > 0 ? c : 0].value();
    return Constant(mesh, values, shape);
  }
};

}  // namespace

double norm(const Expr& e, std::string_view type, const AssemblyOptions& options) {
  return root_of(squared_norm(e, type), options);
}

Form squared_norm(const Expr& e, std::string_view type) {
  if (!e.context().located) throw FormError("a norm needs a Function, or an expression on a mesh.");
  if (const SymbolPtr whole = e.symbol(); whole && !whole->field_domains.empty()) {
    Form all;
    for (const Expr& part : split(e)) all += squared_norm(part, type);
    return all;
  }
  return square_over(cells_of(e), e, norm_named(type));
}

double errornorm(const Quantity& exact, const Quantity& uh, std::string_view type, int degree_rise,
                 const AssemblyOptions& options) {
  return root_of(squared_error(exact, uh, type, degree_rise), options);
}

Form squared_error(const Quantity& exact, const Quantity& uh, std::string_view type, int degree_rise) {
  if (degree_rise < 0) throw FormError("degree_rise must be 0 or more, not ", degree_rise, ".");
  const NormType& norm_type = norm_named(type);
  std::optional<Meeting> meeting;
  for (const Quantity* side : {&uh, &exact})
    if (const auto* function = std::get_if<Function>(&side->held)) {
      const FunctionSpace& space = function->space();
      // It has values only at its own points, and the other side is read there.
      if (is_at_points(space)) {
        const auto there = [&](const auto& value) { return Function(space).interpolate(value); };
        const Quantity& other = side == &uh ? exact : uh;
        const auto* written = std::get_if<Expr>(&other.held);
        return squared_norm(*function - (written && written->shape() == space.value_shape()
                                             ? *written
                                             : Expr(std::visit(there, other.held))),
                            type);
      }
      if (!meeting) meeting = {space.mesh(), space.value_shape(), 1, false};
      meeting->complex |= space.element().is_complex();
      if (space.mesh().num_input_cells() > meeting->mesh.num_input_cells()) meeting->mesh = space.mesh();
      meeting->degree = std::max(meeting->degree, highest_degree(space.element()) + degree_rise);
    }
  if (!meeting)
    throw FormError("errornorm needs a Function on one side. For two expressions, use norm(a - b).");
  // An expression cannot leave its mesh.
  for (const Quantity* side : {&uh, &exact})
    if (const auto* e = std::get_if<Expr>(&side->held);
        e && e->context().located && e->context().located->domain->root() != as_domain(meeting->mesh).root())
      meeting->mesh = mesh_of(e->context().located->domain.value());
  return square_over(dx.on(meeting->mesh).degree(2 * meeting->degree), meeting->difference(exact, uh),
                     norm_type);
}

Function project(const Quantity& value, const FunctionSpace& space, const Conditions& bcs,
                 SolverOptions options, std::string name) {
  Function result(space, std::move(name));
  const FunctionSpace& V = result.space();
  const Meeting meeting{V.mesh(), V.value_shape(), highest_degree(V.element()) + projection_rise,
                        V.element().is_complex()};
  const auto is_mapped = [](const Field& field) { return field.basis->mapping != Mapping::identity; };
  const auto* function = std::get_if<Function>(&value.held);
  // No copy holds the members of such a space. So the member nearby goes in as it is, and only the rest is
  // copied.
  const bool by_parts = function && function->space().mesh() != V.mesh() && !as_domain(V.mesh()).affine() &&
                        std::ranges::any_of(V.element().fields(), is_mapped);
  const Function nearby = by_parts ? Function(V).interpolate(*function) : result;
  const Expr f = by_parts ? nearby + meeting.difference(value, nearby) : meeting.in_form(value);

  // With its diagonal as a preconditioner, a mass matrix takes as few iterations on any mesh.
  if (options.petsc.empty())
    options.petsc = {{"ksp_type", "cg"}, {"pc_type", "jacobi"}, {"ksp_rtol", "1e-14"}};
  const Expr u = TrialFunction(V), v = TestFunction(V);
  // On cells that are not affine no rule is exact, and the two sides must then share theirs.
  const Measure measure = by_parts ? dx.degree(2 * meeting.degree) : dx;
  solve(compile_linear(integrate(inner(u, v), measure, {}) == integrate(inner(f, v), measure, {})), result,
        bcs, options);
  return result;
}

}  // namespace weakform
