#include <weakform/runtime/solve/supports.hpp>

namespace weakform::solver {

Supports Supports::restricted(const Positions& at) const {
  const auto all = fixed.read();
  std::vector<Index> found;
  for (Index k = 0; const Index dof : at.read()) {
    if (std::ranges::binary_search(all, dof)) found.push_back(k);
    ++k;
  }
  Supports part(Positions(found), slip.restricted(at.read()));
  if (springs) part.springs = std::make_shared<const Values>(gather(*springs, at));
  return part;
}

}  // namespace weakform::solver
