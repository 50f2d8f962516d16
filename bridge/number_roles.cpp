#include <weakform/bridge/number_roles.hpp>

#include <map>
#include <tuple>

namespace weakform {

NumberRoles::NumberRoles(std::span<const double> numbers) {
  for (const double number : numbers) roles_.push_back({std::nullopt, number});
}

NumberRoles NumberRoles::widened_to(std::span<const double> numbers) const {
  NumberRoles wider = *this;
  std::map<std::tuple<std::optional<int>, double, double>, int> inputs;
  for (std::size_t n = 0; n < numbers.size(); ++n) {
    const auto& [input, folded] = roles_[n];
    if (!input && folded == numbers[n]) continue;
    const auto next = static_cast<int>(inputs.size());
    wider.roles_[n] = {inputs.try_emplace({input, folded, numbers[n]}, next).first->second};
  }
  wider.num_inputs_ = static_cast<int>(inputs.size());
  return wider;
}

NumberRoles NumberRoles::widest() const {
  NumberRoles widest = *this;
  widest.num_inputs_ = 0;
  for (Role& role : widest.roles_) role = {widest.num_inputs_++};
  return widest;
}

bool NumberRoles::serves(std::span<const double> numbers) const {
  const std::vector<double> inputs = inputs_for(numbers);
  for (std::size_t n = 0; n < numbers.size(); ++n) {
    const auto& [input, folded] = roles_[n];
    if (numbers[n] != (input ? inputs[*input] : folded)) return false;
  }
  return true;
}

std::vector<double> NumberRoles::inputs_for(std::span<const double> numbers) const {
  std::vector<double> inputs(num_inputs_);
  for (std::size_t n = 0; n < numbers.size(); ++n) {
    if (const std::optional<int> input = roles_[n].input) inputs[*input] = numbers[n];
  }
  return inputs;
}

}  // namespace weakform
