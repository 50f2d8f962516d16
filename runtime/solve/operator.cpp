#include <weakform/runtime/solve/operator.hpp>

#include <weakform/core/error.hpp>
#include <weakform/runtime/assembly/elimination.hpp>
#include <weakform/runtime/linalg/slip_projection.hpp>
#include <weakform/runtime/solve/form_inputs.hpp>
#include <weakform/runtime/solve/place.hpp>

namespace weakform {

using namespace solver;

struct Operator::State {
  State(CompiledOperator a, Conditions bcs, const AssemblyOptions& options)
      : forms(std::move(a)),
        bcs(std::move(bcs)),
        options(options),
        place(place_of(forms.action, options)),
        masked(forms.operand.space(), Array<double>(forms.operand.values().size()), place),
        padded(forms.action.spaces[0]) {
    follow_conditions();
  }

  /// Conditions grow with their tags, and normals turn with the mesh.
  void follow_conditions() {
    const Mesh& mesh = forms.action.mesh;
    const std::pair versions(mesh.tags_version(), slips ? mesh.points().version() : 0);
    if (fixed_at == versions) return;
    const FixedDofs fixed(forms.action.spaces[0], forms.operand.space(), bcs);
    fixed_rows = Positions(fixed.rows);
    fixed_columns = Positions(fixed.columns);
    slipping_rows = SlipProjection(fixed.slipping_rows, place);
    slipping_columns = SlipProjection(fixed.slipping_columns, place);
    fixed_at = versions;
  }

  /// The diagonal of the form, with the mean of its entries at each node that slips.
  void assemble_diagonal(Vector& out) {
    if (!diagonal) diagonal = forms.diagonal();
    assemble(*diagonal, out, options);
    if (!slips) return;
    Values values(out.space(), out.values(), place);
    normal_stiffness = copy_of(slipping_rows.node_means(values));
    replace_zeros(normal_stiffness, 1.0);
    scatter(normal_stiffness, slipping_rows.dofs(), values);
    stiffness_from = FormInputs::of(*diagonal);
  }

  /// Adds d N x, as in slip_elimination.hpp.
  void add_normal_part(In x, Out y) {
    if (!stiffness_from || place.ranks.any(stiffness_from != FormInputs::of(*diagonal))) {
      Vector unused(forms.action.spaces[0]);
      assemble_diagonal(unused);
    }
    scatter(slipping_rows.normal_part(x), slipping_rows.dofs(), masked);
    add_at(slipping_rows.dofs(), normal_stiffness, masked, y);
  }

  CompiledOperator forms;
  Conditions bcs;
  AssemblyOptions options;
  Place place;
  Positions fixed_rows, fixed_columns;
  bool slips = std::ranges::any_of(bcs, &DirichletBC::wall);
  SlipProjection slipping_rows, slipping_columns;
  Values normal_stiffness;
  std::optional<FormInputs> stiffness_from;
  std::optional<std::pair<std::uint64_t, std::uint64_t>> fixed_at;
  /// The operand without its fixed entries.
  Values masked;
  /// The product, where the caller's has no room for ghosts.
  Vector padded;
  std::optional<CompiledForm> diagonal;
};

Operator::Operator(CompiledOperator a, const Conditions& bcs, const AssemblyOptions& options)
    : state_(std::make_shared<State>(std::move(a), bcs, options)) {}

const CompiledOperator& Operator::forms() const { return state_->forms; }
const AssemblyOptions& Operator::options() const { return state_->options; }

std::array<Offset, 2> Operator::shape() const {
  return {forms().action.spaces[0].dim(), forms().operand.space().dim()};
}

std::array<Index, 2> Operator::owned_shape() const {
  return {forms().action.spaces[0].dofmap().owned_size(), forms().operand.space().dofmap().owned_size()};
}

void Operator::multiply(const Array<double>& x, Array<double>& y) const {
  State& state = *state_;
  state.follow_conditions();
  const FunctionSpace &test = state.padded.space(), &trial = state.forms.operand.space();
  const bool x_has_room = std::ssize(x) == trial.dofmap().size(),
             y_has_room = std::ssize(y) == test.dofmap().size();
  if (const auto [rows, columns] = owned_shape();
      (!x_has_room && std::ssize(x) != columns) || (!y_has_room && std::ssize(y) != rows))
    throw FormError("an operator of shape (", join(shape()), ") takes ", columns, " values and gives ", rows,
                    ", not ", x.size(), " and ", y.size(), ".");
  const CompiledForm& action = state.forms.action;
  const auto is_y = [&](const Function& f) { return f.values().shares_with(y); };
  const auto reads_y = [&](const CompiledIntegral& i) {
    return std::ranges::any_of(i.kernel.coefficients, is_y);
  };
  Array<double>& operand = state.forms.operand.values();
  operand = x;
  if (x.shares_with(y) || std::ranges::any_of(action.integrals, reads_y))
    throw FormError("an operator cannot write its product over a function that it reads. Give it another.");

  const Values in(trial, x, state.place);
  if (!state.fixed_columns.empty() || state.slips || !x_has_room) {
    set(state.masked, in);
    state.slipping_columns.project(state.masked);
    scatter(0.0, state.fixed_columns, state.masked);
    operand = state.masked.array();
  }
  Vector product = state.padded;
  if (y_has_room) product.values() = y;
  assemble(action, product, state.options);
  operand = state.masked.array();  // lets go of the caller's

  Values out(test, y, state.place);
  if (!y_has_room) set(out, Values(test, product.values(), state.place));
  state.slipping_rows.project(out);
  if (test == trial) {
    if (state.slips) state.add_normal_part(in, out);
    copy_at(state.fixed_rows, in, out);
  } else {
    scatter(0.0, state.fixed_rows, out);
  }
}

void Operator::multiply(std::span<const double> x, std::span<double> y) const {
  // The first is only read.
  const Array<double> in({const_cast<double*>(x.data()), x.size()}, Memory::host);
  Array<double> out(y, Memory::host);
  multiply(in, out);
  static_cast<void>(out.read());
}

Vector Operator::diagonal() const {
  Vector out(forms().action.spaces[0]);
  diagonal(out);
  return out;
}

void Operator::diagonal(Vector& out) const {
  state_->follow_conditions();
  state_->assemble_diagonal(out);
  Values values(out.space(), out.values(), state_->place);
  scatter(1.0, state_->fixed_rows, values);
}

}  // namespace weakform
