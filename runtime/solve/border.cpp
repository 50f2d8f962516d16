#include <weakform/runtime/solve/border.hpp>

#include <numeric>

#include <weakform/runtime/assembly/sparsity.hpp>
#include <weakform/runtime/linalg/entries.hpp>
#include <weakform/runtime/mesh/groups.hpp>
#include <weakform/runtime/solve/cellwise.hpp>
#include <weakform/runtime/solve/fields.hpp>
#include <weakform/runtime/space/cell_dofs.hpp>

namespace weakform::solver {
namespace {

bool is_global(const Field& field) { return field.basis->global; }

/// For the matrix [[A, B], [C, D]] and M for the inverse of A.
class Bordered : public Preconditioner {
 public:
  Bordered(const SystemMatrix& system, Preconditioning inner) : system_(system), inner_(std::move(inner)) {
    std::vector<Index> dofs;
    for (const FunctionSpace& part : field_spaces(system.space()))
      if (is_global(part.element().fields().front()))
        std::ranges::copy(part.collapse_map(), std::back_inserter(dofs));
    at_ = Positions(dofs);
    const std::vector<Index> counts = system.place().ranks.gather(static_cast<Index>(dofs.size()));
    first_ = std::accumulate(counts.begin(), counts.begin() + system.place().ranks.rank(), 0);
    size_ = std::accumulate(counts.begin(), counts.end(), 0);

    std::vector<double> complement(size_ * size_);
    Values product = system.scratch().unset();
    for (Offset k = 0; k < size_; ++k) {
      Values unit = system.scratch().of(0.0);
      if (const Offset own = k - first_; own >= 0 && own < std::ssize(dofs))
        scatter(1.0, Positions(std::span<const Index>(dofs).subspan(own, 1)), unit);
      system.multiply(unit, product);
      Out response = responses_.emplace_back(system.scratch().unset());
      inner_->apply(product, response);
      set(response, unit, {-1, response});
      system.multiply(response, product);
      for (Offset row = 0; const double entry : on_border(product)) complement[row++ * size_ + k] = entry;
    }
    inverse_.resize(complement.size());
    if (!invert_block(complement, inverse_, size_))
      throw LinearFailure("the equations of the real unknowns do not determine them.");
  }

  [[nodiscard]] std::string name() const override { return inner_->name() + " in a border"; }

  void apply(In b, Out x) override {
    inner_->apply(b, x);
    Values rest = system_.scratch().unset();
    system_.multiply(x, rest);
    set(rest, b, {-1, rest});
    const std::vector<double> loads = on_border(rest);
    std::vector<Term> terms{x};
    for (Offset k = 0; k < size_; ++k)
      terms.emplace_back(std::inner_product(loads.begin(), loads.end(), &inverse_[k * size_], 0.0),
                         responses_[k]);
    combine(x, std::move(terms));
  }

 private:
  /// The same on all ranks.
  [[nodiscard]] std::vector<double> on_border(In x) const {
    std::vector<double> entries(size_);
    std::ranges::copy(gather(x, at_).read(), entries.begin() + first_);
    system_.place().ranks.reduce(entries, Reduction::sum);
    return entries;
  }

  const SystemMatrix& system_;
  Preconditioning inner_;
  /// The border's owned dofs, the number of the first among all, and how many all ranks have.
  Positions at_;
  Offset first_ = 0, size_ = 0;
  /// The columns of [-M B; I], and the inverse of D - C M B.
  std::vector<Values> responses_;
  std::vector<double> inverse_;
};

/// The entries that join a field to itself, which have their supports already.
class CutOut : public AssembledMatrix {
 public:
  CutOut(const AssembledMatrix& system, const FunctionSpace& field, NullSpace null_space)
      : AssembledMatrix({{field.mesh(), {field.collapse(), field.collapse()}, {}, system.symmetric()}}, {},
                        system.supports().restricted(positions_in_whole(field)), system.assembly(),
                        std::move(null_space)),
        whole_(system.matrix()),
        field_(field) {}

 private:
  void fill(std::optional<Matrix>& matrix, bool /*new_pattern*/) override {
    const DofMap& dofmap = space().dofmap();
    const Coupling coupling = Coupling::whole(dofmap, dofmap, whole_.sparsity().coupling.crosses_facets());
    matrix.emplace(space(), space(), sparsity_of(space().mesh(), dofmap, dofmap, coupling));
    std::vector<Index> in_whole(dofmap.size());
    const CellDofs own(space()), theirs(field_);
    for (Index cell = 0, cells = space().mesh().num_cells(); cell < cells; ++cell)
      for (int k = 0; k < own.size(); ++k) in_whole[own.dof(cell, k)] = theirs.dof(cell, k);
    const Entries from(whole_), to(*matrix);
    const auto values = whole_.values().read();
    matrix->values().zero();
    const auto block = matrix->values().modify();
    for_each_index(dofmap.owned_size(), [&](Index row) {
      to.for_each_in(row, [&](Index column, Offset k) {
        if (const Offset found = from.find(in_whole[row], in_whole[column]); found >= 0)
          block[k] = values[found];
      });
    });
  }

  Matrix whole_;
  FunctionSpace field_;
};

}  // namespace

bool is_one_field_in_border(const FunctionSpace& space) {
  std::vector<FunctionSpace> fields = field_spaces(space);
  return std::erase_if(fields, has_border) > 0 && fields.size() == 1 && !space.spans_meshes() &&
         family_of(fields[0], nullptr) == Family::algebraic;
}

Preconditioning precondition_cut_out(const AssembledMatrix& system, const FunctionSpace& field,
                                     NullSpace null_space, const Recipe& recipe) {
  CutOut block(system, field, std::move(null_space));
  block.update();
  return precondition_stored(block, recipe);
}

bool has_border(const FunctionSpace& space) {
  return std::ranges::any_of(space.element().fields(), is_global);
}

NullSpace free_motions(const SystemMatrix& system, const FunctionSpace& field, const Positions& at) {
  std::vector<Values> motions = rigid_body_modes(field.collapse());
  const Field& description = field.element().fields().front();
  if (motions.empty() && description.basis->nodal)
    for (int copy = 0; copy < description.copies; ++copy) {
      const auto values = motions.emplace_back(at.size(), system.place()).array().overwrite();
      for (Offset k = 0; k < std::ssize(values); ++k) values[k] = k % description.copies == copy ? 1 : 0;
    }
  std::vector<Values> free;
  const NullSpace given = system.null_space().restricted(at);
  for (In direction : given.basis()) free.push_back(copy_of(direction));
  Values whole = system.scratch().of(0.0), product = system.scratch().unset();
  for (In motion : motions) {
    Values here(motion.array(), motion.size(), system.place());
    scatter(here, at, whole);
    system.multiply(whole, product);
    if (largest_at(at, product, system.row_sizes()) <= cancellation * largest(here))
      free.push_back(std::move(here));
  }
  return {std::move(free), system.place(), false};
}

Preconditioning with_border(const SystemMatrix& system, Preconditioning inner) {
  return std::make_unique<Bordered>(system, std::move(inner));
}

}  // namespace weakform::solver
