#include <weakform/runtime/assembly/elimination.hpp>

#include <weakform/core/activity.hpp>
#include <weakform/core/error.hpp>
#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/kernel/constrain.hpp>
#include <weakform/runtime/linalg/slip_elimination.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform {

/// See kernel::Eliminate and kernel::Lift.
struct EliminationPlan {
  Offset coupled_entries, zeroed_entries, coupled_rows;
  Array<Offset> positions, starts;
  Array<Index> rows, which;
  /// Of the values in the fixed columns.
  Halo known;
  /// Of the fixed dofs.
  std::uint64_t fingerprint = 0;
};

namespace {

/// Numbers the fixed columns, the ghosts among them last, and gives the others -1.
Halo number_fixed(const DofMap& trial, std::span<const Index> fixed, std::vector<Index>& numbers) {
  const Halo& halo = *trial.halo;
  const auto owned = static_cast<Index>(fixed.size());
  numbers.assign(trial.size(), -1);
  for (Index k = 0; k < owned; ++k) numbers[fixed[k]] = k;

  Halo::Transfer transfer = halo.start(trial.block_size, [&](std::span<double> outgoing) {
    std::ranges::transform(halo.shared_values(trial.block_size).read(), outgoing.begin(),
                           [&](Index dof) { return numbers[dof]; });
  });
  std::vector<Remote> ghosts;
  for (Index k = 0; const double on_owner : transfer.finish()) {
    if (on_owner >= 0) {
      numbers[trial.owned_size() + k] = owned + static_cast<Index>(ghosts.size());
      ghosts.push_back({halo.ghosts()[k / trial.block_size].rank, static_cast<Index>(on_owner)});
    }
    ++k;
  }
  return {halo.ranks(), owned, std::move(ghosts)};
}

EliminationPlan make_plan(const Matrix& A, const FixedDofs& fixed, bool unit_diagonal) {
  const Activity timed("plan conditions");
  const int R = A.test_space().dofmap().block_size;
  const int C = A.trial_space().dofmap().block_size;
  const auto row_starts = A.sparsity().row_starts.read();
  const auto columns = A.sparsity().columns.read();
  std::vector<Index> number_of_fixed;
  Halo known = number_fixed(A.trial_space().dofmap(), fixed.columns, number_of_fixed);
  std::vector<std::uint8_t> block_has_fixed(A.sparsity().num_columns);
  for (std::size_t column = 0; column < number_of_fixed.size(); ++column)
    if (number_of_fixed[column] >= 0) block_has_fixed[column / C] = 1;

  std::vector<std::uint8_t> row_is_fixed(A.owned_shape()[0]);
  for (const Index row : fixed.rows) row_is_fixed[row] = 1;
  const auto blocks_of = [&](Index row) {
    return columns.subspan(row_starts[row / R], row_starts[row / R + 1] - row_starts[row / R]);
  };
  const auto affected = indices_where(A.owned_shape()[0], [&](Index row) {
    return row_is_fixed[row] != 0 ||
           std::ranges::any_of(blocks_of(row), [&](Index block) { return block_has_fixed[block] != 0; });
  });

  std::vector<Offset> positions;
  std::vector<Offset> zeros;
  std::vector<Offset> ones;
  std::vector<Offset> starts{0};
  std::vector<Index> rows;
  std::vector<Index> which;
  for (const Index row : affected) {
    const bool is_fixed = row_is_fixed[row] != 0;
    const auto blocks = blocks_of(row);
    const Offset first = (static_cast<Offset>(row_starts[row / R]) * R + row % R * std::ssize(blocks)) * C;
    for (Offset k = 0; k < std::ssize(blocks); ++k) {
      for (int c = 0; c < C && (is_fixed || block_has_fixed[blocks[k]] != 0); ++c) {
        const Index column = blocks[k] * C + c;
        if (is_fixed) {
          (unit_diagonal && column == row ? ones : zeros).push_back(first + k * C + c);
        } else if (number_of_fixed[column] >= 0) {
          positions.push_back(first + k * C + c);
          which.push_back(number_of_fixed[column]);
        }
      }
    }
    if (std::ssize(which) == starts.back()) continue;
    rows.push_back(row);
    starts.push_back(std::ssize(which));
  }

  const Offset coupled_rows = std::ssize(rows);
  rows.insert(rows.end(), fixed.rows.begin(), fixed.rows.end());
  positions.insert(positions.end(), zeros.begin(), zeros.end());
  positions.insert(positions.end(), ones.begin(), ones.end());
  return {std::ssize(which),     std::ssize(which) + std::ssize(zeros),
          coupled_rows,          Array<Offset>(positions),
          Array<Offset>(starts), Array<Index>(rows),
          Array<Index>(which),   std::move(known)};
}

std::size_t hash_of(std::span<const Index> dofs) {
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(dofs.data()), dofs.size_bytes()});
}

/// The same on all ranks. Zero if none has a fixed dof, and otherwise different for different dofs.
std::uint64_t fingerprint(const FixedDofs& fixed, const Ranks& ranks) {
  const bool none = fixed.rows.empty() && fixed.columns.empty();
  std::uint64_t all = 0;
  for (const std::uint64_t hash : ranks.gather(none ? 0 : 3 * hash_of(fixed.rows) + hash_of(fixed.columns)))
    all = 31 * all + hash;
  return all;
}

/// The last few plans for matrices of one pattern, the latest first. Every rank keeps the same ones.
struct RecentPlans {
  static constexpr std::size_t most = 4;
  mutable std::vector<std::shared_ptr<const EliminationPlan>> plans;
};

std::shared_ptr<const EliminationPlan> recent_or_new_plan(const Matrix& A, const FixedDofs& fixed,
                                                          std::uint64_t fingerprint) {
  const FunctionSpace &test = A.test_space(), &trial = A.trial_space();
  const auto recent = A.sparsity().source.derived<RecentPlans>(
      std::monostate(), [] { return RecentPlans(); }, {{test.dofmap().source, trial.dofmap().source}, 0});
  auto& plans = recent->plans;
  auto found = std::ranges::find(plans, fingerprint, &EliminationPlan::fingerprint);
  if (found == plans.end()) {
    EliminationPlan plan = make_plan(A, fixed, test == trial);
    plan.fingerprint = fingerprint;
    if (plans.size() == RecentPlans::most) plans.pop_back();
    found = plans.insert(plans.end(), std::make_shared<const EliminationPlan>(std::move(plan)));
  }
  std::rotate(plans.begin(), found, found + 1);
  return plans.front();
}

}  // namespace

struct Elimination {
  std::shared_ptr<const EliminationPlan> plan;
  Executor executor;
  Array<double> coupling;
  /// The values that were last lifted, which need not go to the device again.
  std::optional<Array<double>> known = {};
  std::shared_ptr<SlipElimination> slip = {};
};

FixedDofs::FixedDofs(const FunctionSpace& test, const FunctionSpace& trial, const Conditions& bcs) {
  Conditions on_test;
  Conditions on_trial;
  for (const DirichletBC& bc : bcs)
    (test != trial && bc.space().whole() == test ? on_test : on_trial).push_back(bc);
  columns = fixed_dofs(trial, on_trial);
  rows = test == trial ? columns : fixed_dofs(test, on_test);
  slipping_columns = slip_nodes(on_trial);
  slipping_rows = test == trial ? slipping_columns : slip_nodes(on_test);
}

void eliminate(Matrix& A, const FixedDofs& fixed, const Executor& executor) {
  std::shared_ptr<Elimination>& kept = A.elimination();
  const std::uint64_t which = fingerprint(fixed, A.test_space().mesh().ranks());
  const bool slips = fixed.slipping_rows.any() || fixed.slipping_columns.any();
  if (which == 0 && !slips) return kept.reset();
  if (!kept || kept->plan->fingerprint != which) {
    const auto plan = recent_or_new_plan(A, fixed, which);
    kept = std::make_shared<Elimination>(Elimination{plan, executor, Array<double>(plan->coupled_entries)});
  }
  const EliminationPlan* const plan = kept->plan.get();
  kept->executor = executor;
  if (slips) {
    if (!kept->slip || !kept->slip->suits(fixed.slipping_rows, fixed.slipping_columns, executor))
      kept->slip = SlipElimination::plan(A, fixed.slipping_rows, fixed.slipping_columns, executor);
    kept->slip->apply(A);
  } else {
    kept->slip.reset();
  }
  if (which == 0) return;

  const Memory where = executor.memory();
  executor.for_each(kernel::Eliminate{.coupled = plan->coupled_entries,
                                      .zeroed = plan->zeroed_entries,
                                      .count = static_cast<Offset>(plan->positions.size()),
                                      .positions = plan->positions.read(where).data(),
                                      .matrix = A.values().modify(where).data(),
                                      .coupling = kept->coupling.overwrite(where).data()});
}

std::span<const Index> eliminated_rows(const Matrix& A) {
  const Elimination* const kept = A.elimination().get();
  return kept ? kept->plan->rows.read().subspan(kept->plan->coupled_rows) : std::span<const Index>();
}

Executor elimination_executor(const Matrix& A) {
  return A.elimination() ? A.elimination()->executor : Executor();
}

void lift(const Matrix& A, std::span<const double> values, Vector& b) {
  if (b.space() != A.test_space())
    throw FormError("the two forms have test functions in different spaces. Use the same in both.");
  Elimination* const kept = A.elimination().get();
  if (!kept) return;
  if (A.test_space() != A.trial_space()) {
    throw FormError(
        "a system with Dirichlet conditions needs its test and trial functions in the same space.");
  }
  const EliminationPlan& plan = *kept->plan;
  const std::size_t slipping = kept->slip ? kept->slip->size() : 0;
  if (const std::size_t count = plan.rows.size() - plan.coupled_rows + slipping; values.size() != count) {
    throw FormError("the matrix was assembled with ", count, " fixed dofs, but there are ", values.size(),
                    " values for them.");
  }
  if (kept->slip) kept->slip->lift(values.last(slipping), b);
  if (plan.fingerprint == 0) return;
  values = values.first(values.size() - slipping);
  std::vector<double> known(values.size() + plan.known.ghosts().size());
  std::ranges::copy(values, known.begin());
  plan.known.update(known);
  if (!kept->known) kept->known.emplace(known);
  if (!std::ranges::equal(kept->known->read(), known))
    std::ranges::copy(known, kept->known->overwrite().begin());

  const Memory where = kept->executor.memory();
  kept->executor.for_each(kernel::Lift{.coupled = plan.coupled_rows,
                                       .count = static_cast<Offset>(plan.rows.size()),
                                       .rows = plan.rows.read(where).data(),
                                       .starts = plan.starts.read(where).data(),
                                       .coupling = kept->coupling.read(where).data(),
                                       .which = plan.which.read(where).data(),
                                       .known = kept->known->read(where).data(),
                                       .vector = b.values().modify(where).data()});
  b.values().publish();
}

}  // namespace weakform
