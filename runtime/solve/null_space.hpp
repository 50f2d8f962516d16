#pragma once

#include <weakform/runtime/solve/place.hpp>

namespace weakform::solver {

/// A sum is zero if it cancels to this fraction of its terms.
inline constexpr double cancellation = 1e-9;

/// The directions in which a singular matrix leaves its solution free.
///
/// The matrix is made regular by a spring on one dof for each direction. A load that is in equilibrium leaves
/// the springs slack, so its solution is one of the singular system's, and every solver can find it: direct
/// ones too, and the coarsest level of a multigrid.
class NullSpace {
 public:
  /// If `complex_linear`, i times each function is in it too.
  NullSpace(const FunctionSpace& space, const std::vector<Function>& functions, const Place& place,
            bool complex_linear = false);
  /// If `exact`, the matrix is checked to map them to zero.
  NullSpace(std::vector<Values> vectors, Place place, bool exact);
  /// The nearest in another space, for a preconditioner. Its matrix need not map them to zero.
  [[nodiscard]] NullSpace interpolated(const FunctionSpace& from, const FunctionSpace& to) const;
  /// The same for the values at these dofs.
  [[nodiscard]] NullSpace restricted(const Positions& dofs) const;
  /// For another representation of the matrix, at this place. If not `exact`, for a preconditioner.
  [[nodiscard]] NullSpace copied_to(const Place& place, bool exact = true) const;

  /// That of the transposed matrix if it is the same, and otherwise none.
  [[nodiscard]] NullSpace transposed() const;

  [[nodiscard]] bool empty() const { return basis_.empty(); }
  [[nodiscard]] bool exact() const { return exact_; }
  [[nodiscard]] const Place& place() const { return place_; }
  [[nodiscard]] std::span<const Values> basis() const { return basis_; }
  /// Which of the user's functions a vector of the basis came from.
  [[nodiscard]] std::size_t function_of(std::size_t vector) const { return vector / per_function_; }
  /// The dofs that have the springs.
  [[nodiscard]] const Positions& anchors() const { return anchors_; }
  /// Says whether the matrix's transpose maps the basis to zero too. If not, no load is balanced.
  void set_two_sided(bool two_sided) { two_sided_ = two_sided; }
  [[nodiscard]] bool two_sided() const { return two_sided_; }

  /// Replaces the basis by what `confine` leaves of it, which the matrix maps only nearly to zero. The system
  /// is then solved across those directions, and its equations along them are dropped.
  void approximate_by(const std::function<void(Out)>& confine);
  [[nodiscard]] bool approximate() const { return !given_.empty(); }
  /// Undoes that, and slackens the springs.
  void restore();
  void drop_leak(Out r) const {
    if (approximate()) project_out(basis_, r);
  }

  /// Chooses the springs, and adds them to the anchors' diagonal entries, which are at these positions.
  void add_springs(Out entries, const Positions& diagonals, In row_sizes);
  void remove_springs(Out entries, const Positions& diagonals) const {
    add_at(diagonals, stiffness_, -1.0, entries);
  }
  /// Adds the springs' forces, which turns A x into (A + springs) x, and b - (A + springs) x into b - A x.
  void pull(In x, Out y) const { add_at(anchors_, stiffness_, x, y); }
  /// Takes them away again.
  void release(In x, Out y) const { add_at(anchors_, stiffness_, {-1, x}, y); }

 private:
  Place place_;
  std::vector<Values> basis_, given_;
  Positions anchors_;
  Values stiffness_;
  std::size_t per_function_ = 1;
  bool exact_;
  bool two_sided_ = false;
};

}  // namespace weakform::solver
