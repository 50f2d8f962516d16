#include <weakform/compiler/schedule/rows.hpp>

namespace weakform {
namespace {

/// A row of up to this many entries stays in registers, if its loops are unrolled.
constexpr int longest_unrolled_row = 12;
/// A vector has but one such row, so more code is affordable.
constexpr int longest_unrolled_vector = 32;

ir::Reference row_entry(const ir::Subscript& j) { return ir::local("row")[j]; }

/// What the loops of all blocks depend on.
struct Loops {
  bool symmetric;
  int points;
  bool row_in_registers;
  /// Names for the first of two steps.
  std::vector<std::string> steps = {};
};

/// Adds the sum of tables[b][j] * values[b]. Many derivatives of a low-order basis function vanish or are
/// equal, which saves their products.
ir::Assign add_to_entry(int j, const std::vector<TableView>& tables, const std::vector<Scalar>& values) {
  std::vector<Scalar> sums(values.size());
  for (std::size_t b = 0; b < values.size(); ++b) {
    if (tables[b].always_zero(j)) continue;
    std::size_t first = 0;
    while (first < b && !tables[first].agrees_with(tables[b], j)) ++first;
    sums[first] += values[b];
  }
  Scalar entry = ir::read(row_entry(j));
  for (std::size_t b = 0; b < sums.size(); ++b) {
    if (!sums[b].is(0)) entry += tables[b]({j}) * sums[b];
  }
  return {row_entry(j), entry};
}

ir::Block two_steps_at_a_point(const TwoSteps& steps, int length, const Loops& loops,
                               const std::function<ir::For(ir::Statement)>& each) {
  ir::Block block;
  for (std::size_t b = 0; b < steps.t.size(); ++b) block.emplace_back(ir::Let{loops.steps[b], steps.t[b]});
  std::vector<Scalar> t;
  Scalar sum = ir::read(row_entry(ir::j));
  for (std::size_t b = 0; b < steps.t.size(); ++b)
    sum += t.emplace_back(ir::read(ir::local(loops.steps[b]))) * steps.trial[b]({ir::j});
  const ir::For loop = each(ir::Assign{row_entry(ir::j), sum});
  const bool written_out = loop.unroll == ir::Unroll::always && length <= longest_unrolled_row;
  if (!written_out) block.emplace_back(loop);
  for (int j = 0; written_out && j < length; ++j) block.emplace_back(add_to_entry(j, steps.trial, t));
  return block;
}

/// Sums a block's parts in `row`, along the index j, and hands it out. `each` makes a loop over j.
ir::Block sum_row(const BlockSchedule& block, int length, const ir::Subscripts& subscripts,
                  const Loops& loops, const std::function<ir::For(ir::Statement)>& each,
                  const std::function<ir::Statement(Scalar)>& hand_out) {
  if (!block.at_points && !block.in_two_steps)
    return {each(hand_out(block.on_cell.value().entry(subscripts)))};

  const Scalar entry = ir::read(row_entry(ir::j));
  ir::Block at_point;
  if (block.at_points)
    at_point = {each(ir::Assign{row_entry(ir::j), block.at_points->entry(subscripts, entry)})};
  if (block.in_two_steps) at_point = two_steps_at_a_point(*block.in_two_steps, length, loops, each);
  const bool unrolled = loops.points * length <= (loops.row_in_registers || block.in_two_steps ? 40 : 16);
  return {ir::Array{"row", {length}},
          each(ir::Assign{row_entry(ir::j), block.on_cell ? block.on_cell->entry(subscripts) : 0.0}),
          ir::over_points(loops.points, std::move(at_point), unrolled), each(hand_out(entry))};
}

ir::Statement vector_block(const BlockSchedule& block, const Loops& loops) {
  const DofSlice& slice = block.test;
  if (loops.row_in_registers) {
    const auto once = [](ir::Statement statement) { return ir::For{ir::j, 1, {std::move(statement)}}; };
    const auto hand_out = [&](Scalar value) { return ir::Add{slice.position(ir::i), 0, std::move(value)}; };
    return ir::For{ir::i, slice.count, sum_row(block, 1, {ir::i}, loops, once, hand_out), slice.range()};
  }
  // All entries are summed side by side, so that none waits for its own last addition.
  const auto each = [&](ir::Statement statement) {
    return ir::For{ir::j,
                   slice.count,
                   {std::move(statement)},
                   slice.range(),
                   ir::unroll_if(slice.count <= longest_unrolled_vector)};
  };
  const auto hand_out = [&](Scalar value) { return ir::Add{slice.position(ir::j), 0, std::move(value)}; };
  return ir::Scope{sum_row(block, slice.count, {ir::j}, loops, each, hand_out)};
}

std::size_t products_in_an_entry(const BlockSchedule& block) {
  if (block.in_two_steps) return block.in_two_steps->t.size();
  return (block.at_points ? block.at_points : block.on_cell).value().factors.size();
}

ir::Statement matrix_block(const BlockSchedule& block, const Loops& loops) {
  const int length = block.trial.count;
  const bool diagonal = loops.symmetric && block.test == block.trial;
  // Skipping a part of a short row takes it out of the registers, which pays only if each entry has many
  // products.
  const bool worth_skipping = diagonal && products_in_an_entry(block) > 4 && length > 4;
  const bool short_row = loops.row_in_registers ? length <= kernel::longest_row_in_registers
                                                : length <= longest_unrolled_row && !worth_skipping;
  const auto each = [&](ir::Statement statement) {
    if (short_row || !diagonal)
      return ir::For{ir::j, length, {std::move(statement)}, {}, ir::unroll_if(short_row)};
    return ir::For{ir::j, length, {std::move(statement)}, ir::FromDiagonal{ir::i}};
  };
  const auto hand_out = [&](Scalar value) -> ir::Statement {
    ir::Add add{block.test.position(ir::i), block.trial.position(ir::j), std::move(value)};
    if (diagonal && short_row) return ir::If{ir::UpperOrNotMirrored{length}, {add}};
    return add;
  };
  ir::For loop{ir::i, block.test.count, sum_row(block, length, {ir::i, ir::j}, loops, each, hand_out),
               block.test.range()};
  if (loops.symmetric && block.trial < block.test) return ir::If{ir::NotMirrored{}, {loop}};
  return loop;
}

}  // namespace

TwoSteps in_two_steps(const TensorBlock& block, PointSet& points, Tables& tables) {
  TwoSteps steps;
  for (const Scalar& trial : distinct_trials(block.terms)) {
    Scalar t;
    for (const Monomial& m : block.terms) {
      if (m.trial == trial) t += points.basis_table(*m.test.terminal(), tables)({ir::i}) * m.factor;
    }
    steps.t.push_back(t);
    steps.trial.push_back(points.basis_table(*trial.terminal(), tables));
  }
  return steps;
}

bool can_unroll(const std::vector<BlockSchedule>& blocks, const kernel::Signature& signature, int products) {
  std::size_t count = 0;
  for (const BlockSchedule& block : blocks) {
    if (block.at_points || block.in_two_steps || !block.on_cell.value().table.known()) return false;
    count += block.on_cell.value().count_products();
  }
  return signature.rank == 0 || count <= static_cast<std::size_t>(products) * (signature.symmetric ? 2 : 1);
}

ir::Block unrolled_rows(const std::vector<BlockSchedule>& blocks, const kernel::Signature& signature) {
  struct Row {
    ir::Block own, mirrored;
  };
  std::map<int, Row> rows;
  for (const auto& [test, trial, on_cell, at_points, in_two_steps] : blocks) {
    for (int n = 0; n < test.count * trial.count; ++n) {
      const Scalar entry = on_cell.value().folded_entry(n);
      if (entry.is(0)) continue;
      const int i = test.start + test.stride * (n / trial.count);
      const int j = trial.start + trial.stride * (n % trial.count);
      (signature.symmetric && j < i ? rows[i].mirrored : rows[i].own).emplace_back(ir::Add{i, j, entry});
    }
  }
  ir::Block block;
  for (auto& [i, row] : rows) {
    if (!row.mirrored.empty()) row.own.emplace_back(ir::If{ir::NotMirrored{}, std::move(row.mirrored)});
    block.emplace_back(ir::If{ir::RowAskedFor{i}, std::move(row.own)});
  }
  return block;
}

ir::Block looped_rows(const std::vector<BlockSchedule>& blocks, const kernel::Signature& signature,
                      int points, bool row_in_registers, Names& names) {
  Loops loops{signature.symmetric, points, row_in_registers};
  ir::Block rows;
  for (const BlockSchedule& block : blocks) {
    while (block.in_two_steps && loops.steps.size() < block.in_two_steps->t.size()) {
      loops.steps.push_back(names.take(concat("half", loops.steps.size())));
    }
    rows.push_back(signature.rank == 1 ? vector_block(block, loops) : matrix_block(block, loops));
  }
  return rows;
}

}  // namespace weakform
