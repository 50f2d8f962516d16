#include <weakform/runtime/linalg/dense_inverse.hpp>

namespace weakform::solver {

DenseInverse::DenseInverse(Preconditioner& on_host, Index size)
    : name_(on_host.name()),
      matrix_{Positions(std::vector<Index>{0, 1}), Positions(std::vector<Index>{0}),
              Array<double>(Offset{size} * size), size, size} {
  const auto entries = matrix_.values.overwrite();
  Values unit(size, {}), column(size, {});
  for (Offset j = 0; j < size; ++j) {
    set(unit, 0.0);
    unit.array().modify()[j] = 1;
    on_host.apply(unit, column);
    for (Offset i = 0; const double entry : column.read()) entries[i++ * size + j] = entry;
  }
}

}  // namespace weakform::solver
