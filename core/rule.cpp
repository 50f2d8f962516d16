#include <weakform/core/rule.hpp>

#include <basix/quadrature.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <weakform/core/basix_cell.hpp>
#include <weakform/core/error.hpp>
#include <weakform/core/serial_blas.hpp>

namespace weakform {
namespace {

constexpr auto scheme_names =
    std::to_array<std::string_view>({"default", "vertex", "GLL", "Gauss-Jacobi", "Xiao-Gimbutas"});

std::string with_all_digits(const std::vector<double>& numbers) {
  std::ostringstream text;
  text.precision(std::numeric_limits<double>::max_digits10);
  for (const double& number : numbers) text << (&number == numbers.data() ? "" : ", ") << number;
  return text.str();
}

Quadrature basix_rule(const std::string& scheme, Cell cell, int degree) {
  using enum basix::quadrature::type;
  if (scheme == "GLL" && cell != Cell::interval && is_simplex(cell))
    throw FormError("there is no GLL rule on a ", name_of(cell),
                    ". To lump a mass matrix of degree 1, use scheme=\"vertex\".");
  const SerialBlas serial;
  try {
    auto [points, weights] =
        basix::quadrature::make_quadrature<double>(scheme == "GLL"            ? gll
                                                   : scheme == "Gauss-Jacobi" ? gauss_jacobi
                                                                              : xiao_gimbutas,
                                                   basix_cell(cell), basix::polyset::type::standard, degree);
    return {reference_points(points, dimension_of(cell)), std::move(weights)};
  } catch (const std::runtime_error& refusal) {
    throw FormError("there is no ", scheme, " rule of degree ", degree, " on a ", name_of(cell),
                    ". Basix says: ", refusal.what());
  }
}

}  // namespace

struct Scheme::Given {
  std::vector<double> points, weights;
};

Scheme::Scheme(std::string_view name) : name_(name == "default" ? "" : name) {
  if (std::ranges::count(scheme_names, name) == 0)
    throw FormError("there is no quadrature rule \"", name, "\". Choose from: ", join(scheme_names),
                    "; or give points and weights.");
}

Scheme::Scheme(const std::vector<double>& points, const std::vector<double>& weights)
    : name_("custom"), given_(std::make_shared<const Given>(Given{points, weights})) {
  const auto finite = [](double number) { return std::isfinite(number); };
  if (!std::ranges::all_of(points, finite) || !std::ranges::all_of(weights, finite) ||
      !(std::reduce(weights.begin(), weights.end()) > 0))
    throw FormError("a quadrature rule needs finite points, and finite weights with a positive sum.");
}

std::string Scheme::signature() const {
  if (given_)
    return concat("Scheme({", with_all_digits(given_->points), "}, {", with_all_digits(given_->weights),
                  "})");
  return is_default() ? "Scheme()" : concat("Scheme(\"", name_, "\")");
}

Quadrature Scheme::on_cell(Cell cell, int degree) const {
  if (is_default()) return cell_quadrature(cell, degree);
  if (!is_fixed()) return basix_rule(name_, cell, degree);
  const ReferenceCell& reference = reference_cell(cell);
  const std::size_t corners = reference.vertices.size();
  if (!given_)
    return {reference.vertices, std::vector(corners, reference.volume / static_cast<double>(corners))};
  if (given_->points.size() != given_->weights.size() * dimension_of(cell))
    throw FormError("a rule with ", given_->weights.size(), " weights on a ", name_of(cell),
                    " needs as many points of ", dimension_of(cell), " coordinates, and this has ",
                    given_->points.size(), " coordinates in all.");
  return {reference_points(given_->points, dimension_of(cell)), given_->weights};
}

Quadrature Scheme::on_facet(Cell cell, int degree) const {
  return cell == Cell::interval ? facet_quadrature(cell, degree) : on_cell(facet_of(cell), degree);
}

std::string Rule::name() const {
  if (scheme.is_fixed()) return concat("the ", scheme.name(), " rule");
  return concat("a ", scheme.name(), scheme.is_default() ? "" : " ", "rule of degree ", degree);
}

int place_among(std::span<const ReferencePoint> points, const ReferencePoint& point) {
  const auto found = std::ranges::find_if(points, [&](const ReferencePoint& other) {
    return std::abs(point[0] - other[0]) + std::abs(point[1] - other[1]) + std::abs(point[2] - other[2]) <
           1e-12;
  });
  return found == points.end() ? -1 : static_cast<int>(found - points.begin());
}

}  // namespace weakform
