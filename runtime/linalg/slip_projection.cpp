#include <weakform/runtime/linalg/slip_projection.hpp>

namespace weakform::solver {

SlipProjection::SlipProjection(SlipNodes nodes, const Place& place)
    : nodes_(std::move(nodes)), dofs_(nodes_.dofs), list_(dofs_.size(), place), sum_(unset_like(list_)) {
  RowWriter tangential, normal, means;
  for (std::size_t k = 0; k < nodes_.dofs.size(); ++k) {
    for (int c = 0; const Index dof : nodes_.siblings(k)) {
      const double entry = nodes_.row(k)[c++];
      tangential.add(dof, (dof == nodes_.dofs[k] ? 1 : 0) - entry);
      normal.add(dof, entry);
      means.add(dof, 1.0 / nodes_.width);
    }
    for (RowWriter* writer : {&tangential, &normal, &means}) writer->end_row();
  }
  std::tie(tangential_, normal_, means_) = std::tuple(tangential.rows(), normal.rows(), means.rows());
}

In SlipProjection::listed(const Rows& rows, In x) const {
  if (!dofs_.empty()) multiply(rows, x, list_);
  return list_;
}

void SlipProjection::project(Out x) const { scatter(listed(tangential_, x), dofs_, x); }
In SlipProjection::normal_part(In x) const { return listed(normal_, x); }
In SlipProjection::node_means(In x) const { return listed(means_, x); }

void SlipProjection::add_list(Term list, Out x) const {
  if (dofs_.empty()) return;
  gather(x, dofs_, sum_);
  set(sum_, sum_, list);
  scatter(sum_, dofs_, x);
}

}  // namespace weakform::solver
