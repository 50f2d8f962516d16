#include <weakform/bridge/adjoint/cell_transpose.hpp>

#include <weakform/bridge/adjoint/scalar_program.hpp>
#include <weakform/compiler/language/differentiate.hpp>
#include <weakform/compiler/passes/geometry.hpp>
#include <weakform/compiler/passes/pull_back.hpp>
#include <weakform/core/error.hpp>
#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/space/cell_dofs.hpp>
#include <weakform/runtime/space/cell_map.hpp>
#include <weakform/runtime/space/ghosts.hpp>

namespace weakform {
namespace {

/// A linear combination of the entries of a cell's record, which holds all that the cell reads.
using Combination = std::vector<std::pair<int, double>>;

/// Whose values a terminal is made from; null for the target's and for the reference cell's.
const void* source_of_terminal(const Terminal& terminal) {
  const Symbol& symbol = *terminal.symbol;
  const bool geometric = symbol.kind == Kind::coordinate || symbol.kind == Kind::node;
  return geometric ? symbol.domain.value().mesh.identity : symbol.data.identity;
}

double combined(const Combination& combination, std::span<const double> record) {
  double sum = 0;
  for (const auto& [entry, weight] : combination) sum += weight * record[entry];
  return sum;
}

int values_in_cell(const Tracked& input) {
  if (const auto* constant = std::get_if<Constant>(&input.subject()))
    return static_cast<int>(constant->values().size());
  const auto* function = std::get_if<Function>(&input.subject());
  return (function ? function->space().element() : input.mesh().geometry()).num_dofs();
}

/// Copies a cell's share of an input.
using Gather = std::function<void(Index cell, std::span<double> values)>;

Gather gather_from(const Tracked& input) {
  if (const auto* constant = std::get_if<Constant>(&input.subject()))
    return [all = constant->values()](Index, std::span<double> out) { std::ranges::copy(all, out.begin()); };
  if (const auto* function = std::get_if<Function>(&input.subject())) {
    update_ghosts(*function);
    return [dofs = CellDofs(function->space()), all = function->values().read()](Index cell,
                                                                                 std::span<double> out) {
      for (int k = 0; k < dofs.size(); ++k) out[k] = dofs.sign(cell, k) * all[dofs.dof(cell, k)];
    };
  }
  const Mesh& mesh = input.mesh();
  return [nodes = CellNodes(mesh), count = mesh.nodes_per_cell(), gdim = mesh.gdim()](Index cell,
                                                                                      std::span<double> out) {
    for (int k = 0; k < count; ++k) std::copy_n(nodes(cell, k).begin(), gdim, &out[k * gdim]);
  };
}

}  // namespace

/// A record holds the derivatives by the cell's dofs, the facet's normal, which facet it is, and the inputs.
class CellTranspose::State {
  /// A register, and how it is joined to the record at each of a field's points.
  struct Link {
    int place;
    std::vector<Combination> at_points;
  };

  /// What the dofs of one field of the target contribute.
  struct FieldShare {
    ScalarProgram program;
    std::size_t points;
    /// The terminals that hold derivatives by the target's values, and all others.
    std::vector<Link> weights = {}, reads = {};
    /// The derivatives by the input's terminals.
    std::vector<Link> slopes = {};
  };

 public:
  State(const Expr& e, const FunctionSpace& space, Tracked input)
      : space_(space),
        input_(std::move(input)),
        normal_(space.element().num_dofs()),
        record_size_(normal_ + 3 + static_cast<int>(reference_cell(space.mesh().cell()).facets().size())) {
    if (space.spans_meshes())
      throw FormError(
          "a gradient cannot pass through a condition on several meshes. Give one for each part.");
    for (const Tracked& other : inputs_of(e)) {
      if (!std::holds_alternative<Constant>(other.subject()) && other.mesh() != space.mesh())
        throw FormError("a gradient cannot pass through an interpolation from one mesh to another.");
      reserve(other);
    }
    reserve(Tracked(space.mesh()));
    const std::vector<Monomial> monomials = pull_back_for_interpolation(e.scalars(), as_space(space));
    for (int f = 0; f < std::ssize(space.element().fields()); ++f) {
      Scalar paired;
      for (const Monomial& m : monomials)
        if (m.test.terminal()->field == f) paired += m.test * m.factor;
      shares_.push_back(share_of(paired, *space.element().fields()[f].basis));
    }
  }

  [[nodiscard]] Sensitivity transpose(const InterpolationPlan& plan,
                                      std::span<const double> by_targets) const {
    std::vector<std::pair<Gather, int>> gathers;
    for (const Tracked& other : inputs_)
      gathers.emplace_back(gather_from(other), starts_.at(other.identity()));
    const auto cells = plan.cells.read(), targets = plan.targets.read();
    const auto signs = plan.signs.read();
    const auto sides = plan.sides ? plan.sides->read() : std::span<const kernel::Sides>();
    const std::size_t width = values_in_cell(input_);

    std::vector<double> of_cells(cells.size() * width), record(record_size_), registers;
#pragma omp parallel for schedule(static) firstprivate(record, registers) if (cells.size() > 256)
    for (std::size_t i = 0; i < cells.size(); ++i) {
      for (std::size_t k = 0, entry = i * normal_; std::cmp_less(k, normal_); ++k, ++entry) {
        const bool owned = targets[entry] >= 0 && targets[entry] < std::ssize(by_targets);
        record[k] = owned ? (signs.empty() ? 1 : signs[entry]) * by_targets[targets[entry]] : 0;
      }
      if (!sides.empty()) describe_facet(sides[i].facet[0], record);
      for (const auto& [gather, start] : gathers) gather(cells[i], std::span(record).subspan(start));
      for (const FieldShare& share : shares_)
        add_share(share, record, registers, std::span(of_cells).subspan(i * width, width));
    }
    return summed(cells, of_cells);
  }

 private:
  void reserve(const Tracked& other) {
    if (!starts_.emplace(other.identity(), record_size_).second) return;
    inputs_.push_back(other);
    record_size_ += values_in_cell(other);
  }

  [[nodiscard]] FieldShare share_of(const Scalar& paired, const Basis& basis) const {
    std::vector<Scalar> varied, slopes;
    for (const Scalar& node : post_order(paired)) {
      if (!node.terminal() || source_of_terminal(*node.terminal()) != input_.identity()) continue;
      varied.push_back(node);
      slopes.push_back(
          differentiator([&](const Scalar& leaf) { return Scalar(leaf == node ? 1.0 : 0.0); })(paired));
    }
    FieldShare share{ScalarProgram(slopes), basis.points.size()};
    for (const Scalar& node : share.program.terminals()) {
      const Terminal& terminal = *node.terminal();
      (terminal.symbol->is_argument() ? share.weights : share.reads)
          .push_back({share.program.place(node), combinations(terminal, start_of(terminal), basis)});
    }
    for (std::size_t k = 0; k < varied.size(); ++k) {
      const Terminal& terminal = *varied[k].terminal();
      const int start = start_of(terminal) - starts_.at(input_.identity());
      share.slopes.push_back({share.program.place(slopes[k]), combinations(terminal, start, basis)});
    }
    return share;
  }

  [[nodiscard]] int start_of(const Terminal& terminal) const {
    const Kind kind = terminal.symbol->kind;
    if (!terminal.pin || !terminal.pin->on_facet) {
      if (const void* source = source_of_terminal(terminal)) return starts_.at(source);
      if (kind == Kind::test_function) return 0;
      if (kind == Kind::reference_normal || kind == Kind::is_facet)
        return normal_ + (kind == Kind::is_facet ? 3 : 0);
    }
    throw FormError(
        "a gradient cannot pass through an interpolation or a condition that reads CellNormal, FacetJacobian "
        "or facet_avg. Use a projection, or impose it weakly.");
  }

  /// The terminal at each point of the target's basis, from values that begin at `start`.
  static std::vector<Combination> combinations(const Terminal& terminal, int start, const Basis& target) {
    const Symbol& symbol = *terminal.symbol;
    const int entry =
        start + (symbol.is_complex() ? 2 : 1) * terminal.component + (terminal.imaginary ? 1 : 0);
    if (!symbol.element) return {target.points.size(), Combination{{entry, 1.0}}};
    const std::vector<ReferencePoint> points =
        terminal.pin ? std::vector(target.points.size(), terminal.pin->point) : target.points;
    const Field& field = symbol.element->fields()[terminal.field];
    const Tabulation table =
        symbol.is_argument() ? target.interpolation : field.basis->tabulate(points, terminal.derivative);
    std::vector<Combination> at_points(target.points.size());
    for (std::size_t p = 0; p < at_points.size(); ++p) {
      for (int k = 0; k < field.basis->size; ++k) {
        // Rounding must not join a point to a dof that it does not depend on, where the slope may be
        // infinite.
        if (const double weight = table(p, k, terminal.component); std::abs(weight) > 1e-14)
          at_points[p].emplace_back(start + field.first_dof + k * field.copies + terminal.copy, weight);
      }
    }
    return at_points;
  }

  void describe_facet(int facet, std::span<double> record) const {
    const Cell cell = space_.mesh().cell();
    std::ranges::copy(scaled_normal(cell, facet), &record[normal_]);
    for (int f = 0; f < std::ssize(reference_cell(cell).facets()); ++f)
      record[normal_ + 3 + f] = f == facet ? 1 : 0;
  }

  static void add_share(const FieldShare& share, std::span<const double> record,
                        std::vector<double>& registers, std::span<double> out) {
    registers.resize(std::max<std::size_t>(registers.size(), share.program.size()));
    for (std::size_t p = 0; p < share.points; ++p) {
      bool matters = false;
      for (const auto& [place, at_points] : share.weights) {
        registers[place] = combined(at_points[p], record);
        matters = matters || registers[place] != 0;
      }
      if (!matters) continue;
      for (const auto& [place, at_points] : share.reads) registers[place] = combined(at_points[p], record);
      share.program.run(registers);
      for (const auto& [place, at_points] : share.slopes)
        for (const auto& [entry, weight] : at_points[p]) out[entry] += weight * registers[place];
    }
  }

  /// In the order of the cells, so that the bits do not depend on the threads.
  [[nodiscard]] Sensitivity summed(std::span<const Index> cells, std::span<const double> of_cells) const {
    const std::size_t width = values_in_cell(input_);
    if (std::holds_alternative<Constant>(input_.subject())) {
      std::vector<double> sums(width);
      for (std::size_t entry = 0; entry < of_cells.size(); ++entry) sums[entry % width] += of_cells[entry];
      space_.mesh().ranks().reduce(sums, Reduction::sum);
      return Sensitivity(sums);
    }
    const Function sum(input_.space());
    const CellDofs dofs(sum.space());
    const std::span<double> values = sum.values().modify();
    for (std::size_t i = 0; i < cells.size(); ++i) {
      for (int k = 0; k < dofs.size(); ++k)
        values[dofs.dof(cells[i], k)] += dofs.sign(cells[i], k) * of_cells[i * width + k];
    }
    sum.space().dofmap().halo->add_to_owners(values, sum.space().dofmap().block_size);
    return {sum.space(), sum.values()};
  }

  FunctionSpace space_;
  Tracked input_;
  /// Where the normal is in a record.
  int normal_;
  int record_size_;
  std::vector<Tracked> inputs_;
  std::map<const void*, int> starts_;
  std::vector<FieldShare> shares_;
};

CellTranspose::CellTranspose(const Expr& e, const FunctionSpace& space, const Tracked& input)
    : state_(std::make_shared<State>(e, space, input)) {}

Sensitivity CellTranspose::operator()(const InterpolationPlan& plan,
                                      std::span<const double> by_targets) const {
  return state_->transpose(plan, by_targets);
}

}  // namespace weakform
