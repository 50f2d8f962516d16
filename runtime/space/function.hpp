#pragma once

#include <weakform/runtime/space/interpolant.hpp>

namespace weakform {

/// What a function gives at a point outside its mesh.
enum class Outside : std::uint8_t {
  raise,   ///< a MeshError
  nan,     ///< NaN in every component
  nearest  ///< its value at the nearest point of the mesh
};

/// A handle to a member of a space, or to a part of one; copies share its values.
class Function {
 public:
  /// Zero. Given a part of a space, it lives on that part's collapse.
  explicit Function(const FunctionSpace& space, std::string name = {});

  /// The one function of this name and whole space that the mesh keeps. The first call has `fill` set it.
  static Function kept_by_mesh(const FunctionSpace& space, const std::string& name,
                               const std::function<void(const Function&)>& fill);

  [[nodiscard]] const FunctionSpace& space() const;
  [[nodiscard]] const std::string& name() const;

  /// All the values of the whole function, numbered by space().dofmap(). Whoever reads its ghosts updates
  /// them first; see ghosts.hpp.
  [[nodiscard]] Array<double>& values() const;
  /// The values that this process owns, to read, write and keep. A part has none of its own.
  [[nodiscard]] View<double> array() const;

  [[nodiscard]] Function sub(int i) const;
  /// Those of a complex function, which are parts too.
  [[nodiscard]] Function real_part() const;
  [[nodiscard]] Function imaginary_part() const;
  /// The function that this is a part of, or itself.
  [[nodiscard]] Function whole() const;
  /// A copy, on a whole space of its own if this is a part.
  [[nodiscard]] Function collapse() const;

  /// If the value is refused, the function stays as it was.
  Function& interpolate(const Interpolant& value);
  /// The same for the dofs of the cells with these tags. The value is read only there.
  Function& interpolate(const Interpolant& value, const std::vector<Tag>& cells);
  /// Copies the values of a function of the same space, and interpolates any other.
  Function& assign(const Function& other);

  /// The value at each of these points, given as gdim coordinates each. Where cells meet, the one with the
  /// lowest input number gives it. Under MPI this is collective, and each rank gets the values at its own
  /// list of points, wherever they lie. Each complex number is a real part and then an imaginary one.
  [[nodiscard]] std::vector<double> at(std::span<const double> points,
                                       Outside outside = Outside::raise) const;
  /// The value at one point, on a mesh of any dimension.
  [[nodiscard]] std::vector<double> at(const Point& point, Outside outside = Outside::raise) const;

  /// The same for a function, its copies and its parts.
  [[nodiscard]] const void* identity() const;

 private:
  struct State;
  Function(FunctionSpace space, std::shared_ptr<State> state)
      : space_(std::move(space)), state_(std::move(state)) {}

  FunctionSpace space_;
  std::shared_ptr<State> state_;
};

}  // namespace weakform
