#include <weakform/compiler/schedule/prepare.hpp>

#include <algorithm>
#include <numeric>

#include <weakform/compiler/passes/geometry.hpp>
#include <weakform/compiler/passes/pull_back.hpp>
#include <weakform/compiler/schedule/temporaries.hpp>

namespace weakform {
namespace {

/// A loop over points is unrolled if that makes no more code than this.
constexpr std::size_t most_unrolled_nodes = 256;

std::string base_name(const Symbol& symbol, int field, Side side) {
  const bool mixed = symbol.element.value().is_mixed();
  return concat(side == Side::minus ? "other_" : "", symbol.kind == Kind::coordinate ? "x" : symbol.name,
                mixed ? concat("_", field) : "");
}

ir::Reference cell_factor(int position) { return {ir::Storage::factors, "cell", {position}}; }
ir::Reference point_factor(const std::string& array, int position) {
  return {ir::Storage::factors, array, {ir::q, position}};
}

/// By name even if it is one number, which keeps a sum apart from a constant factor of the same value.
Scalar read_weight(const TableView& weights) { return ir::read(weights.block()); }

}  // namespace

kernel::Layout layout_of(const Element& element, int gdim) {
  kernel::Layout layout{element.num_dofs() / element.block_size(), element.block_size()};
  for (const Field& field : element.fields())
    for (int d = 0; d <= dimension_of(field.basis->cell); ++d)
      if (!field.basis->entity_dofs[d][0].empty() && !field.basis->global) layout.entities |= 1 << d;
  layout.signs = element.needs_signs(gdim);
  layout.consecutive = !element.is_mixed() && layout.entities == 1 << dimension_of(element.cell());
  return layout;
}

std::pair<int, double> Preparation::FactorArray::add(const Scalar& value) {
  if (const auto opposite = positions.find(-value); opposite != positions.end())
    return {opposite->second, -1};
  const Scalar stored = value.is_negation() ? value[1] : value;
  const auto [position, added] = positions.try_emplace(stored, values.size());
  if (added) values.push_back(stored);
  return {position->second, value.is_negation() ? -1 : 1};
}

Preparation::Preparation(const ReferenceIntegrand& integrand, Tables& tables, Names& names)
    : integrand_(integrand),
      tables_(tables),
      names_(names),
      geometry_names_(geometry_names(integrand.domain)) {}

Scalar Preparation::on_cell(const Scalar& factor, PointSet& points) {
  const TableView first_pass =
      tables_.make("first_pass", "What is constant on a cell counts once", {1, 1, 1, points.passes(), 1}, {},
                   [](const Where& where, std::span<double> one) { one[0] = where.pass == 0 ? 1 : 0; });
  const auto [position, sign] = on_cell_.add(first_pass() * loop_over(points).read(factor));
  return sign * ir::read(cell_factor(position));
}

Scalar Preparation::at_points(const Scalar& factor, PointSet& points,
                              const std::optional<TableView>& weights) {
  PointLoop& loop = loop_over(points);
  if (loop.array.empty()) loop.array = names_.take("point");
  const auto [position, sign] = loop.samples.add((weights ? read_weight(*weights) : 1.0) * loop.read(factor));
  return sign * ir::read(point_factor(loop.array, position));
}

Scalar Preparation::summed(const Scalar& factor, PointSet& points, const TableView& weights) {
  PointLoop& loop = loop_over(points);
  const auto [position, sign] = on_cell_.add(read_weight(weights) * loop.read(factor));
  loop.sums.insert(on_cell_.values[position]);
  return sign * ir::read(cell_factor(position));
}

Preparation::PointLoop& Preparation::loop_over(PointSet& points) {
  const auto found = std::ranges::find(loops_, &points, [](const auto& loop) { return loop->points; });
  if (found != loops_.end()) return **found;
  Rewriter read([this, &points](const Scalar& node, std::span<const Scalar> operands) {
    const Scalar code = node.terminal() ? read_terminal(*node.terminal(), points) : node.with(operands);
    const auto name = geometry_names_.find(node);
    if (name != geometry_names_.end() && !code.is_negation()) wishes_[code] = name->second;
    return code;
  });
  return *loops_.emplace_back(std::make_unique<PointLoop>(PointLoop{&points, std::move(read)}));
}

Scalar Preparation::read_terminal(const Terminal& terminal, PointSet& points) {
  const Domain& domain = integrand_.domain;
  const Kind kind = terminal.symbol->kind;
  if (kind == Kind::constant) return read_constant(terminal);
  if (kind == Kind::stored || kind == Kind::stored_at_points) return read_stored(terminal, points);
  if (terminal.symbol->element) return read_field(terminal, points);
  if (kind == Kind::node) {
    const ir::Reference nodes = gather(geometry_symbol(Kind::coordinate, domain), 0, terminal.side);
    return ir::read(nodes[terminal.component % domain.gdim()][terminal.component / domain.gdim()]);
  }
  const Where all = points.extents(terminal.side, terminal.side);
  if (kind == Kind::reference_tangents) return read_tangents(terminal, all);
  const bool normal = kind == Kind::reference_normal;
  const auto fill = [&](const Where& where, std::span<double> row) {
    const int facet = terminal.side == Side::minus ? where.other_facet : where.facet;
    if (normal) std::ranges::copy_n(scaled_normal(domain.cell(), facet).begin(), domain.tdim(), row.begin());
    if (!normal) row[facet] = 1;
  };
  return tables_.make(normal ? "reference_normal" : "is_facet",
                      normal ? "Outward, and scaled by the facet's measure" : "One on that facet",
                      {all.facet, all.other_facet, 1, 1, 1},
                      {normal ? domain.tdim() : all.facet * all.other_facet}, fill)({terminal.component});
}

Scalar Preparation::read_tangents(const Terminal& terminal, const Where& all) {
  const Cell cell = integrand_.domain.cell();
  const int tdim = dimension_of(cell);
  const auto fill = [&](const Where& where, std::span<double> entries) {
    const int facet = terminal.side == Side::minus ? where.other_facet : where.facet;
    for (int a = 0; a + 1 < tdim; ++a) {
      ReferencePoint step{};
      step.at(a) = 1;
      const ReferencePoint from = facet_point(cell, facet, 0, {}), to = facet_point(cell, facet, 0, step);
      for (int i = 0; i < tdim; ++i) entries[i * (tdim - 1) + a] = to.at(i) - from.at(i);
    }
  };
  return tables_.make("reference_tangents", "The facet's axes", {all.facet, all.other_facet, 1, 1, 1},
                      {tdim * (tdim - 1)}, fill)({terminal.component});
}

Scalar Preparation::read_constant(const Terminal& terminal) {
  int position = terminal.symbol->is_complex() ? 2 * terminal.component + (terminal.imaginary ? 1 : 0)
                                               : terminal.component;
  for (const SymbolPtr& constant : integrand_.constants) {
    if (constant == terminal.symbol) break;
    position += size_of(constant->shape) * (constant->is_complex() ? 2 : 1);
  }
  const Scalar value = ir::read(ir::Reference{ir::Storage::constants}[position]);
  wishes_[value] =
      concat(terminal.symbol->name, terminal.symbol->shape.empty() ? "" : concat("_", terminal.component),
             terminal.imaginary ? "_imag" : "");
  return value;
}

Scalar Preparation::read_stored(const Terminal& terminal, const PointSet& points) {
  const StoredLayout& layout = integrand_.stored;
  const ir::Reference stored{ir::Storage::stored};
  if (terminal.symbol->kind == Kind::stored) return ir::read(stored[terminal.component]);
  return ir::read(stored[layout.per_point * present_point(points) + layout.per_item + terminal.component]);
}

ir::Subscript Preparation::present_point(const PointSet& points) {
  if (points.passes() == 1) return points.size() == 1 ? ir::Subscript(points.first()) : ir::q;
  const Shape extents{points.passes(), points.per_pass()};
  std::vector<int> numbers(size_of(extents), points.size() - 1);
  std::iota(numbers.begin(), numbers.begin() + points.size(), 0);
  return ir::Lookup{tables_.indices("point_at", "The points of each pass", extents, numbers),
                    {ir::pass, ir::q}};
}

Scalar Preparation::read_field(const Terminal& terminal, PointSet& points) {
  const ir::Reference dofs = gather(terminal.symbol, terminal.field, terminal.side)[terminal.copy];
  const Basis& basis = basis_of(terminal);
  const bool tensor =
      terminal.symbol->element.value().fields()[terminal.field].copies > 1 || !basis.reference_shape.empty();
  const std::string name =
      concat(base_name(*terminal.symbol, terminal.field, terminal.side),
             tensor ? concat("_", terminal.copy + terminal.component) : "", derivative_suffix(terminal));

  if (basis.rule && !terminal.pin && terminal.order() == 0 && points.points() == basis.points)
    return ir::read(dofs[present_point(points)]);
  const auto product = !terminal.pin && grid_ && grid_->points.size() > 2 && basis.degree > 0
                           ? as_product(basis)
                           : std::nullopt;
  if (product) {
    auto function = std::ranges::find(on_grid_, dofs, &FunctionOnGrid::dofs);
    if (function == on_grid_.end()) function = on_grid_.insert(function, {dofs, *product});
    std::string& array = function->arrays[terminal.derivative];
    if (array.empty()) array = names_.take(name);
    return ir::read(ir::local(array)[ir::q]);
  }

  const TableView table = points.basis_table(terminal, tables_);
  Scalar value;
  if (table.known()) {
    for (int k = 0; k < basis.size; ++k) value += table.values()[k] * ir::read(dofs[k]);
  } else {
    value = ir::read(ir::Dot{table.block(), dofs, basis.size});
  }
  wishes_.try_emplace(value, name);
  return value;
}

ir::Reference Preparation::gather(const SymbolPtr& symbol, int field, Side side) {
  for (const Gathered& known : gathered_) {
    if (known.symbol == symbol && known.field == field && known.side == side)
      return {ir::Storage::dofs, known.name};
  }
  const std::string name = members_.take(base_name(*symbol, field, side));
  gathered_.push_back({symbol, field, side, name});
  return {ir::Storage::dofs, name};
}

void Preparation::write_gather(ir::Kernel& kernel) const {
  kernel.operands.assign(integrand_.coefficients.size() + 1, {.width = 0});
  for (const auto& [symbol, f, side, name] : gathered_) {
    const Element& element = symbol->element.value();
    const Field& field = element.fields()[f];
    const auto number =
        symbol->kind == Kind::coordinate
            ? 0
            : 1 + (std::ranges::find(integrand_.coefficients, symbol) - integrand_.coefficients.begin());
    kernel.operands[number] = layout_of(element, integrand_.domain.gdim());
    kernel.gather.push_back({{name, {field.copies, field.basis->size}},
                             static_cast<int>(number),
                             field.first_dof,
                             side == Side::minus});
  }
}

void Preparation::finish(ir::Kernel& kernel, bool in_registers) {
  std::vector<Scalar> roots = on_cell_.values;
  for (const auto& loop : loops_)
    roots.insert(roots.end(), loop->samples.values.begin(), loop->samples.values.end());
  Temporaries temporaries(roots, wishes_, names_);

  write_gather(kernel);
  kernel.prepare = temporaries.outside_loops();
  for (const FunctionOnGrid& function : on_grid_)
    ir::append(kernel.prepare, evaluate_on_grid(function, grid_.value(), tables_, names_));
  if (!on_cell_.values.empty())
    kernel.factors.push_back({"cell", {static_cast<int>(on_cell_.values.size())}});
  for (int e = 0; e < std::ssize(on_cell_.values); ++e) {
    const bool sum = std::ranges::any_of(
        loops_, [&](const auto& loop) { return loop->sums.contains(on_cell_.values[e]); });
    kernel.prepare.emplace_back(ir::Assign{cell_factor(e), sum ? 0.0 : on_cell_.values[e]});
  }

  for (const auto& loop : loops_) {
    std::vector<Scalar> values = loop->samples.values;
    ir::Block stores;
    for (int e = 0; e < std::ssize(values); ++e)
      stores.emplace_back(ir::Assign{point_factor(loop->array, e), values[e]});
    for (int e = 0; e < std::ssize(on_cell_.values); ++e) {
      if (!loop->sums.contains(on_cell_.values[e])) continue;
      values.push_back(on_cell_.values[e]);
      stores.emplace_back(ir::Assign{cell_factor(e), ir::read(cell_factor(e)) + values.back()});
    }
    if (values.empty()) continue;
    const int count = loop->points->per_pass();
    if (!loop->array.empty())
      kernel.factors.push_back({loop->array, {count, static_cast<int>(loop->samples.values.size())}});
    ir::Block body = temporaries.inside_loop(values);
    ir::append(body, stores);
    const bool small = count * post_order(values).size() <= most_unrolled_nodes;
    kernel.prepare.emplace_back(
        ir::over_points(count, std::move(body), small || (in_registers && !loop->array.empty())));
  }
}

}  // namespace weakform
