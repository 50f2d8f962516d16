#include <weakform/runtime/assembly/patch_numbering.hpp>

#include <numeric>

namespace weakform {

std::vector<int> every(int step, int end) {
  std::vector<int> numbers;
  for (int k = 0; k < end; k += step) numbers.push_back(k);
  return numbers;
}

void PatchBlocks::gather(const ItemBlocks& blocks, Offset first_item, int items, std::span<const int> which) {
  global.resize(items * which.size());
  Index* next = global.data();
  const ItemBlocks unaliased = blocks;
  for (Offset item = first_item; item < first_item + items; ++item)
    unaliased.each(item, which, [&](Index block) { *next++ = block; });
}

void PatchBlocks::number(const SparseNumbers& marks) {
  local.resize(global.size());
  distinct.resize(global.size() + 1);
  int count = 0;
  // Whether a block is new cannot be predicted, so nothing branches on it.
  for (int* number = local.data(); const Index block : global) {
    const int known = marks[block], is_new = known == 0 ? 1 : 0;
    distinct[count] = block;
    count += is_new;
    *number++ = (marks[block] = known + (count & -is_new)) - 1;
  }
  distinct.resize(count);
  for (const Index block : distinct) marks[block] = 0;
}

std::vector<int> ascending_order(std::span<const Index> numbers) {
  constexpr int digit_bits = 8, digits = 1 << digit_bits;
  std::vector<int> order = every(1, static_cast<int>(numbers.size())), sorted(order.size());
  const auto [lowest, highest] = std::ranges::minmax(numbers);
  for (int shift = 0; Offset{highest - lowest} >> shift > 0; shift += digit_bits) {
    const auto digit_of = [&](Index number) { return (number - lowest) >> shift & (digits - 1); };
    std::array<int, digits> next{};
    for (const Index number : numbers) ++next[digit_of(number)];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0);
    for (const int k : order) sorted[next[digit_of(numbers[k])]++] = k;
    order.swap(sorted);
  }
  return order;
}

std::vector<int> order_of_rows(std::span<const Index> rows, const RowOwners& owners) {
  std::vector<int> order = ascending_order(rows);
  // Dofs are numbered as the cells first reach them, so over all cells this holds already.
  const auto owner_of = [&](int k) { return owners[rows[k]]; };
  if (!std::ranges::is_sorted(order, {}, owner_of)) std::ranges::stable_sort(order, {}, owner_of);
  return order;
}

}  // namespace weakform
