#pragma once

#include <weakform/runtime/space/constant.hpp>
#include <weakform/runtime/space/each_point.hpp>
#include <weakform/runtime/space/interpolation_plan.hpp>

namespace weakform {

class Function;

/// Anything that can be interpolated into a space. It is read each time that it is applied.
class Interpolant {
 public:
  /// Sets the plan's targets in `out`, and nothing else. The plan's dofs are those of `space.element()`, and
  /// `space` may be a part. Must also be right where it reads the function that owns `out`. Given a plan
  /// without cells, it only checks that it suits the space.
  using Apply =
      std::function<void(const FunctionSpace& space, const InterpolationPlan& plan, Array<double>& out)>;

  /// For real spaces. In a complex one it sets the real part, and the imaginary part is zero.
  explicit Interpolant(Apply apply) : apply_(std::move(apply)) {}
  /// From one that knows real and complex spaces itself.
  static Interpolant for_any_space(Apply apply);
  /// From two real ones.
  static Interpolant complex(Interpolant real, Interpolant imaginary);
  template <std::same_as<std::complex<double>> Complex>
  Interpolant(Complex value) : Interpolant(complex(value.real(), value.imag())) {}
  /// The same number in every component.
  Interpolant(double value);
  /// A tensor's go row by row.
  Interpolant(std::vector<double> components);
  Interpolant(std::initializer_list<double> components) : Interpolant(std::vector(components)) {}
  Interpolant(const Constant& constant);
  /// Of any space with the same shape, on any mesh that covers the points to within a quarter of a cell.
  Interpolant(const Function& function);
  /// Called once, with all the points.
  Interpolant(PointFunction function);
  template <std::invocable<const Points&, std::span<double>> F>
  Interpolant(F function) : Interpolant(PointFunction(std::move(function))) {}
  /// Called for each point: `[](const Point& x) { return x[0] * x[1]; }`.
  template <PlainFunction F>
  Interpolant(F function) : Interpolant(at_each_point(std::move(function))) {}
  /// An expression, in a program that has the compiler.
  template <class Expression>
    requires requires(const Expression& e) { e.free_indices(); }
  Interpolant(const Expression& e) : Interpolant(as_interpolant(e)) {}

  void operator()(const FunctionSpace& space, const InterpolationPlan& plan, Array<double>& out) const;

 private:
  Apply apply_;
  bool knows_complex_ = false;
};

void require_complex(const FunctionSpace& space);
/// Refuses a value of another shape than the space's. `what` names it: "an expression".
void require_shape(std::string_view what, const Shape& shape, const FunctionSpace& space);

}  // namespace weakform
