#include <weakform/runtime/solve/blocks.hpp>

#include <weakform/runtime/solve/border.hpp>
#include <weakform/runtime/solve/fields.hpp>
#include <weakform/runtime/solve/multipliers.hpp>
#include <weakform/runtime/solve/own_krylov.hpp>

namespace weakform::solver {
namespace {

/// One field, and the preconditioners whose sum stands for the inverse of its block.
struct FieldBlock {
  Positions at;
  std::vector<Preconditioning> parts;
  Values load, solution, more;
  /// That of the block, once a load has shown it.
  int sign = 0;

  FieldBlock(Positions dofs, std::vector<Preconditioning> inverses, const Place& place)
      : at(std::move(dofs)),
        parts(std::move(inverses)),
        load(at.size(), place),
        solution(unset_like(load)),
        more(unset_like(load)) {}

  void apply(In b, Out x, bool positive) {
    gather(b, at, load);
    parts.front()->apply(load, solution);
    for (const Preconditioning& part : std::span(parts).subspan(1)) {
      part->apply(load, more);
      add(1, more, solution);
    }
    if (const double energy = positive && sign == 0 ? dot(load, solution) : 0; energy != 0)
      sign = energy < 0 ? -1 : 1;
    scatter({sign < 0 ? -1.0 : 1.0, solution}, at, x);
  }
};

class Blocks : public Preconditioner {
 public:
  Blocks(const SystemMatrix& system, std::vector<FieldBlock> fields, std::vector<FieldBlock> constraints,
         bool positive)
      : system_(system),
        fields_(std::move(fields)),
        constraints_(std::move(constraints)),
        positive_(positive),
        rest_(unset_like(system.row_sizes())) {}

  [[nodiscard]] std::string name() const override {
    std::vector<std::string> names;
    for (const FieldBlock& field : fields_) names.push_back(field.parts.front()->name());
    if (!constraints_.empty()) names.emplace_back("a Schur complement");
    return concat("blocks of ", join(names, " and "));
  }

  void apply(In b, Out x) override {
    const bool triangular = !positive_ && !constraints_.empty();
    if (triangular || bordered_) set(x, 0.0);
    for (FieldBlock& constraint : constraints_) constraint.apply(b, x, positive_);
    if (triangular) system_.residual(b, x, rest_);
    for (FieldBlock& field : fields_) field.apply(triangular ? rest_ : b, x, positive_);
  }

 private:
  const SystemMatrix& system_;
  std::vector<FieldBlock> fields_, constraints_;
  bool positive_, bordered_ = has_border(system_.space());
  Values rest_;
};

Positions multiplier_dofs(const FunctionSpace& space, const Constraints& constraints) {
  std::vector<Index> dofs;
  for (int f = 0; f < std::ssize(constraints); ++f)
    if (constraints[f] == f) std::ranges::copy(space.field(f).collapse_map(), std::back_inserter(dofs));
  return Positions(dofs);
}

}  // namespace

bool has_multiplier(const Constraints& constraints) {
  for (int f = 0; f < std::ssize(constraints); ++f)
    if (constraints[f] == f) return true;
  return false;
}

std::optional<Constraints> constraints_of(const FunctionSpace& space, const DerivedForms& derived) {
  const std::vector<FunctionSpace> spaces = field_spaces(space);
  const std::vector<Field>& fields = space.element().fields();
  const int count = static_cast<int>(fields.size()), gdim = space.mesh().gdim();
  Constraints constraints(count);
  for (int g = 0; g < count; ++g) {
    if (fields[g].basis->global) continue;
    const bool scalar = fields[g].basis->lagrange && fields[g].shape.empty();
    for (int f = 0; f < count; ++f) {
      const FormTerms terms = derived.terms(g, f);
      if (scalar && f != g && spaces[f].mesh() == spaces[g].mesh() && !fields[f].basis->global &&
          fields[f].value_shape(gdim) == Shape{gdim} && terms.of_order_one &&
          derived.terms(f, g).of_order_one && !constraints[g])
        constraints[g] = f;
      if (terms.of_order_two && !(derived.terms(f, f).of_order_two && derived.terms(g, g).of_order_two))
        return std::nullopt;
    }
    if (constraints[g] || family_of(spaces[g], &derived, g) != Family::unknown) continue;
    if (spaces[g].mesh().tdim() == space.mesh().tdim()) return std::nullopt;
    constraints[g] = g;
  }
  return constraints;
}

Preconditioning precondition_blocks(const SystemMatrix& system, const Constraints& constraints, bool positive,
                                    const Recipe& recipe) {
  const bool bordered = has_border(system.space());
  Supports all = system.supports();
  Values complement;
  if (has_multiplier(constraints)) {
    MultiplierScales scales = scales_of_multipliers(dynamic_cast<const AssembledMatrix&>(system),
                                                    multiplier_dofs(system.space(), constraints));
    if (all.springs) add(1, *all.springs, scales.springs);
    all.springs = std::make_shared<const Values>(std::move(scales.springs));
    complement = std::move(scales.complement);
  }
  const std::vector<FunctionSpace> spaces = field_spaces(system.space());
  const int count = static_cast<int>(spaces.size());
  std::vector<FieldBlock> fields, pressures;
  std::vector<std::size_t> block_of(count);
  for (int f = 0; f < count; ++f) {
    const FunctionSpace& part = spaces[f];
    if (constraints[f] || has_border(part)) continue;
    const Positions at = positions_in_whole(part);
    std::vector<Preconditioning> parts;
    parts.push_back(system.derived()
                        ? precondition_form(
                              system.derived()->block(f, part.collapse()), all.restricted(at),
                              bordered ? free_motions(system, part, at) : system.null_space().restricted(at),
                              system, recipe)
                        : precondition_cut_out(dynamic_cast<const AssembledMatrix&>(system), part,
                                               free_motions(system, part, at), recipe));
    block_of[f] = fields.size();
    fields.emplace_back(at, std::move(parts), system.place());
  }
  for (int g = 0; g < count; ++g) {
    if (!constraints[g]) continue;
    const int f = *constraints[g];
    const Positions at = positions_in_whole(spaces[g]);
    std::vector<Preconditioning> parts;
    if (f == g) {
      parts.push_back(make_jacobi(gather(complement, at)));
    } else {
      const auto inverse = [&](In b, Out x) { fields[block_of[f]].apply(b, x, false); };
      parts = precondition_schur(system, g, f, inverse, at, all.restricted(at), recipe);
    }
    pressures.emplace_back(at, std::move(parts), system.place());
  }
  Preconditioning blocks =
      std::make_unique<Blocks>(system, std::move(fields), std::move(pressures), positive);
  return bordered ? with_border(system, std::move(blocks)) : std::move(blocks);
}

}  // namespace weakform::solver
