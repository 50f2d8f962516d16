#include <weakform/runtime/linalg/slip_elimination.hpp>

#include <unordered_map>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/linalg/entries.hpp>
#include <weakform/runtime/linalg/slip_projection.hpp>

namespace weakform::solver {
namespace {

/// Adds the nodes that are ghosts here. Collective.
SlipNodes with_ghost_nodes(const DofMap& dofmap, SlipNodes nodes) {
  const Halo& halo = *dofmap.halo;
  if (!nodes.any() || !halo.ranks().distributed()) return nodes;
  // The first dof of a node tells of all its dofs, counted from one, and of its N.
  const int width = nodes.width, per_dof = width * (width + 1), size = dofmap.block_size;
  std::unordered_map<Index, std::size_t> node_of;
  for (std::size_t k = 0; k < nodes.dofs.size(); k += width) node_of[nodes.dofs[k]] = k;
  Halo::Transfer transfer = halo.start(size * per_dof, [&](std::span<double> outgoing) {
    std::ranges::fill(outgoing, 0.0);
    for (auto next = outgoing.begin(); const Index dof : halo.shared_values(size).read()) {
      if (const auto found = node_of.find(dof); found != node_of.end()) {
        std::ranges::transform(nodes.siblings(found->second), next, [](Index d) { return d + 1.0; });
        std::copy_n(nodes.row(found->second).data(), width * width, next + width);
      }
      next += per_dof;
    }
  });
  const GhostNumbers ghosts(dofmap);
  const std::span<const double> incoming = transfer.finish();
  for (std::size_t ghost = 0; ghost * per_dof < incoming.size(); ++ghost) {
    const auto message = incoming.subspan(ghost * per_dof, per_dof);
    if (message[0] == 0) continue;
    for (const double dof : message.first(width))
      nodes.dofs.push_back(ghosts.local({halo.ghosts()[ghost / size].rank, static_cast<Index>(dof) - 1}));
    std::ranges::copy(message.subspan(width), std::back_inserter(nodes.normal_parts));
  }
  return nodes;
}

/// Calls `use(dof, entry)` for the entries of P in the row of `nodes.dofs[k]` that are not zero.
template <class Use>
void for_each_tangential(const SlipNodes& nodes, std::size_t k, Use use) {
  for (int c = 0; const Index dof : nodes.siblings(k))
    if (const double entry = (dof == nodes.dofs[k] ? 1 : 0) - nodes.row(k)[c++]; entry != 0) use(dof, entry);
}

/// Whether the dof is at right angles to all the normals of its node, and so left alone.
bool slips_freely(const SlipNodes& nodes, std::size_t k) {
  return std::ranges::all_of(nodes.row(k), [](double entry) { return entry == 0; });
}

class SlipPlan : public SlipElimination {
 public:
  SlipPlan(const Matrix& A, const SlipNodes& rows, SlipNodes columns, const Place& place)
      : place_(place),
        projection_(rows, place),
        columns_(std::move(columns)),
        stiffness_(rows.dofs.size(), place) {
    const Activity timed("plan conditions");
    require_indexable(A);
    plan_columns(A);
    plan_rows(A);
  }

  [[nodiscard]] bool suits(const SlipNodes& rows, const SlipNodes& columns,
                           const Executor& executor) const override {
    return !place_.ranks.any(rows != projection_.nodes() || columns != columns_ ||
                             executor.for_any_step().memory() != place_.memory());
  }
  void apply(Matrix& A) override;
  [[nodiscard]] std::size_t size() const override { return projection_.dofs().size(); }
  void lift(std::span<const double> normal_parts, Vector& b) const override;

 private:
  /// Replaces the values `at` by combinations of others.
  struct Mixing {
    Rows weights;
    Positions at;
    Values mixed;

    void apply(Out values);
  };
  void plan_columns(const Matrix& A);
  void plan_rows(const Matrix& A);

  Place place_;
  SlipProjection projection_;
  SlipNodes columns_;
  Mixing column_mixing_, row_mixing_;
  /// What the matrix had in the columns of the nodes, where it came from, and the rows that have any.
  Rows coupling_;
  Positions coupling_at_, coupled_rows_;
  /// From the values to d, and from that to the entries of d N, which go to `blocks_at_`.
  Rows mean_diagonal_, blocks_;
  Positions blocks_at_;
  Values stiffness_;
};

void SlipPlan::plan_columns(const Matrix& A) {
  const DofMap& trial = A.trial_space().dofmap();
  const SlipNodes nodes = with_ghost_nodes(trial, columns_);
  std::vector<Index> number_of(trial.size(), -1);
  for (Index k = 0; k < std::ssize(nodes.dofs); ++k)
    if (!slips_freely(nodes, k)) number_of[nodes.dofs[k]] = k;

  const Entries entries(A);
  RowWriter weights, coupling;
  std::vector<Index> at, rows;
  for (Index row = 0; row < A.owned_shape()[0]; ++row) {
    const std::size_t before = at.size();
    entries.for_each_in(row, [&](Index column, Offset position) {
      if (number_of[column] < 0) return;
      for_each_tangential(nodes, number_of[column],
                          [&](Index dof, double entry) { weights.add(entries.find(row, dof), entry); });
      weights.end_row();
      coupling.add(column, 0);
      at.push_back(static_cast<Index>(position));
    });
    if (at.size() == before) continue;
    coupling.end_row();
    rows.push_back(row);
  }
  coupling_ = coupling.rows();
  coupling_at_ = Positions(at);
  coupled_rows_ = Positions(rows);
  column_mixing_ = {weights.rows(), coupling_at_, Values(at.size(), place_)};
}

void SlipPlan::plan_rows(const Matrix& A) {
  const SlipNodes& nodes = projection_.nodes();
  const Entries entries(A);
  RowWriter weights, means, blocks;
  std::vector<Index> at, blocks_at;
  for (std::size_t k = 0; k < nodes.dofs.size(); ++k) {
    const Index row = nodes.dofs[k];
    // The rows of a node have the same columns.
    if (!slips_freely(nodes, k))
      entries.for_each_in(row, [&](Index, Offset position) {
        for_each_tangential(nodes, k, [&](Index dof, double entry) {
          weights.add(entries.first_of(dof) + position - entries.first_of(row), entry);
        });
        weights.end_row();
        at.push_back(static_cast<Index>(position));
      });
    if (A.test_space() == A.trial_space() && entries.find(row, row) >= 0)
      for (int c = 0; const Index dof : nodes.siblings(k)) {
        means.add(entries.find(dof, dof), 1.0 / nodes.width);
        blocks.add(static_cast<Offset>(k), nodes.row(k)[c++]);
        blocks.end_row();
        blocks_at.push_back(static_cast<Index>(entries.find(row, dof)));
      }
    means.end_row();
  }
  row_mixing_ = {weights.rows(), Positions(at), Values(at.size(), place_)};
  std::tie(mean_diagonal_, blocks_) = std::pair(means.rows(), blocks.rows());
  blocks_at_ = Positions(blocks_at);
}

void SlipPlan::Mixing::apply(Out values) {
  if (at.empty()) return;
  multiply(weights, values, mixed);
  scatter(mixed, at, values);
}

void SlipPlan::apply(Matrix& A) {
  Values values(A.values(), place_), coupling(coupling_.values, place_);
  gather(values, coupling_at_, coupling);
  if (size() > 0) {
    multiply(mean_diagonal_, values, stiffness_);
    replace_zeros(stiffness_, 1.0);
  }
  column_mixing_.apply(values);
  row_mixing_.apply(values);
  if (blocks_at_.empty()) return;
  Values entries = gather(values, blocks_at_), more = unset_like(entries);
  multiply(blocks_, stiffness_, more);
  add(1, more, entries);
  scatter(entries, blocks_at_, values);
}

void SlipPlan::lift(std::span<const double> normal_parts, Vector& b) const {
  Values load(b.space(), b.values(), place_);
  if (!place_.ranks.any(std::ranges::any_of(normal_parts, [](double value) { return value != 0; })))
    return projection_.project(load);
  Values known = zeros_like(load);
  scatter(Values(Array<double>(normal_parts), place_), projection_.dofs(), known);
  const Values whole = with_ghosts(b.space(), known);
  if (!coupled_rows_.empty()) {
    Values coupled = gather(load, coupled_rows_), forces = unset_like(coupled);
    multiply(coupling_, whole, forces);
    add(-1, forces, coupled);
    scatter(coupled, coupled_rows_, load);
  }
  projection_.project(load);
  add_at(projection_.dofs(), stiffness_, known, load);
}

}  // namespace
}  // namespace weakform::solver

std::shared_ptr<weakform::SlipElimination> weakform::SlipElimination::plan(const Matrix& A,
                                                                           const SlipNodes& rows,
                                                                           const SlipNodes& columns,
                                                                           const Executor& executor) {
  return std::make_shared<solver::SlipPlan>(
      A, rows, columns, solver::Place{executor.for_any_step(), A.test_space().mesh().ranks()});
}
