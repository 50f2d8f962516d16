#include <weakform/bridge/adjoint/sensitivity.hpp>

namespace weakform {

Sensitivity Sensitivity::zero(const Tracked& by) {
  if (const auto* constant = std::get_if<Constant>(&by.subject()))
    return Sensitivity(std::vector<double>(constant->values().size()));
  return {by.space(), Function(by.space()).values()};
}

Sensitivity Sensitivity::copy() const {
  Array<double> array(values_.array().size());
  array.copy(values_.array());
  return Sensitivity(solver::Values(array, values_.size(), values_.place()));
}

void Sensitivity::add(const Sensitivity& other) {
  const solver::Place place = (other.values_.place().executor.module() ? other : *this).values_.place();
  values_ = {values_.array(), values_.size(), place};
  solver::add(1, {other.values_.array(), values_.size(), place}, values_);
}

Vector Sensitivity::as_vector(const FunctionSpace& space) const {
  Vector vector(space);
  vector.values() = values_.array();
  return vector;
}

}  // namespace weakform
