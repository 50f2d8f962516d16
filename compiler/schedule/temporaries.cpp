#include <weakform/compiler/schedule/temporaries.hpp>

#include <algorithm>
#include <limits>

namespace weakform {
namespace {

constexpr int most_operations_in_a_line = 7;

/// A sign costs nothing, so it is repeated wherever it is used.
Scalar without_sign(const Scalar& node) { return node.is_negation() ? node[1] : node; }

}  // namespace

Temporaries::Temporaries(std::vector<Scalar> roots, const ScalarMap<std::string>& wishes, Names& names)
    : roots_(std::move(roots)), wishes_(wishes), names_(names) {
  const std::vector<Scalar> order = post_order(roots_);
  ScalarMap<int> uses;
  ScalarSet inner;
  for (const Scalar& root : roots_) ++uses[without_sign(root)];
  for (const Scalar& node : order) {
    const bool inside =
        (node.terminal() && ir::depends_on(*node.terminal(), ir::q)) ||
        std::ranges::any_of(node.operands(), [&](const Scalar& s) { return inside_.contains(s); });
    if (inside) inside_.insert(node);
    inner.insert(node.operands().begin(), node.operands().end());
    if (node.is_negation()) continue;
    for (const Scalar& operand : node.operands())
      uses[without_sign(operand)] += inside && !inside_.contains(operand) ? 2 : 1;
  }

  ScalarMap<int> length;
  for (const Scalar& node : order) {
    int operations = node.operands().empty() || node.is_negation() ? 0 : 1;
    for (const Scalar& operand : node.operands()) operations += length[operand];
    const bool trivial = node.is_number() || node.is_negation();
    const bool too_long = operations >= most_operations_in_a_line && inner.contains(node);
    const bool worth_a_name = operations > 0 && (uses[node] > 1 || too_long);
    if (!trivial && (worth_a_name || wishes.contains(node))) named_.insert(node);
    length[node] = named_.contains(node) ? 0 : operations;
  }
}

ir::Block Temporaries::outside_loops() { return define(roots_, false); }
ir::Block Temporaries::inside_loop(std::span<const Scalar> roots) { return define(roots, true); }

ir::Block Temporaries::define(std::span<const Scalar> roots, bool inside) {
  // First what is read or has a meaning, a level at a time and by name: J, its cofactors, K. Then the rest,
  // each close to its use, which keeps few of them alive at once.
  std::vector<Scalar> order = post_order(roots);
  constexpr int last = std::numeric_limits<int>::max();
  ScalarMap<int> level;
  for (const Scalar& node : order) {
    int below = 0;
    for (const Scalar& operand : node.operands()) below = std::max(below, level[operand]);
    level[node] = !named_.contains(node) ? below : wishes_.contains(node) && below < last ? below + 1 : last;
  }
  std::erase_if(
      order, [&](const Scalar& node) { return !named_.contains(node) || inside_.contains(node) != inside; });
  std::ranges::stable_sort(order, {}, [&](const Scalar& node) {
    return std::pair(level[node], level[node] < last ? std::string_view(wishes_.at(node)) : "");
  });

  ir::Block block;
  for (const Scalar& node : order) {
    const auto wish = wishes_.find(node);
    block.emplace_back(
        ir::Let{names_.take(wish != wishes_.end() ? wish->second : concat("t", unnamed_++)), node});
  }
  return block;
}

}  // namespace weakform
