#pragma once

#include <weakform/runtime/linalg/chebyshev.hpp>
#include <weakform/runtime/linalg/operators.hpp>
#include <weakform/runtime/linalg/slip_projection.hpp>
#include <weakform/runtime/linalg/space_transfer.hpp>

namespace weakform::solver {

/// A level of multigrid in single precision, over a matrix that need not be stored. It smooths with the
/// diagonal, corrects in a coarser space, and smooths again, for 2 * degree products in all. It is symmetric
/// if the matrix and what is below are. On fixed dofs it is the identity, and along the normals of nodes that
/// slip it divides by the diagonal, which must be the same for all the dofs of such a node.
class SmoothedLevel : public Preconditioner {
 public:
  /// y = scale A x, with no dof fixed. Both have room for ghosts, and those of x are current.
  using Product = std::function<void(const Floats& x, Floats& y)>;

  /// `below` stands for the inverse of A in the coarse space, without the scale. It may be another of these.
  /// Call `update` before `apply`.
  SmoothedLevel(Product product, SpaceTransfer transfer, std::shared_ptr<Preconditioner> below,
                const Place& place, Smoothing smoothing = {}, const SlipNodes& slip = {});
  ~SmoothedLevel() override;

  /// The scale that keeps a matrix with this diagonal furthest from overflow and underflow. Collective.
  [[nodiscard]] double scale_for(In diagonal) const;
  /// Follows the matrix, once the product has. The diagonal is that of A, and is not read at fixed dofs.
  /// Collective, and costs ten products.
  void update(In diagonal, double scale);

  /// "mg over aggregation".
  [[nodiscard]] std::string name() const override;
  void apply(In b, Out x) override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weakform::solver
