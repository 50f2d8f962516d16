#include <weakform/runtime/space/constant.hpp>

#include <utility>

#include <weakform/core/error.hpp>

namespace weakform {

struct Constant::State {
  std::optional<Mesh> mesh;
  Shape shape;
  std::vector<double> values;
  bool complex;
};

Constant::Constant(double value) : Constant(std::nullopt, {value}, Shape{}) {}
Constant::Constant(const Mesh& mesh, double value) : Constant(mesh, {value}, Shape{}) {}

Constant::Constant(const std::vector<double>& values)
    : Constant(std::nullopt, values, {static_cast<int>(values.size())}) {}

Constant::Constant(const Mesh& mesh, const std::vector<double>& values)
    : Constant(mesh, values, {static_cast<int>(values.size())}) {}

Constant::Constant(const std::optional<Mesh>& mesh, const std::vector<double>& values, const Shape& shape,
                   bool complex)
    : state_(std::make_shared<State>(State{mesh, shape, values, complex})) {
  if (std::ranges::any_of(shape, [](int extent) { return extent < 1; }))
    throw FormError("a Constant cannot have the shape ", describe(shape),
                    ": each extent must be at least 1.");
  set(values);
}

const std::optional<Mesh>& Constant::mesh() const { return state_->mesh; }
const Shape& Constant::shape() const { return state_->shape; }
std::span<double> Constant::values() const { return state_->values; }

bool Constant::is_complex() const { return state_->complex; }

void Constant::set(double value) { set(is_complex() ? std::vector{value, 0.0} : std::vector{value}); }

void Constant::set(const std::vector<double>& values) {
  const int size = size_of(shape()) * (is_complex() ? 2 : 1);
  if (std::cmp_not_equal(values.size(), size))
    throw FormError("a ", is_complex() ? "complex " : "", "Constant of shape ", describe(shape()), " takes ",
                    size, " numbers, not ", values.size(), ". For another shape, make a new Constant.");
  std::ranges::copy(values, state_->values.begin());
}

}  // namespace weakform
