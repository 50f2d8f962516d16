#pragma once

#include <optional>
#include <span>
#include <vector>

namespace weakform {

/// Which of an expression's numbers a kernel has folded into its code, and which it reads as inputs. Numbers
/// that have always been equal share an input, so that the compiler still sees them as one.
class NumberRoles {
 public:
  /// All are folded.
  explicit NumberRoles(std::span<const double> numbers);

  /// The roles that serve all that these do, and `numbers` too, with the fewest inputs.
  [[nodiscard]] NumberRoles widened_to(std::span<const double> numbers) const;
  /// Each number has an input of its own, which serves any.
  [[nodiscard]] NumberRoles widest() const;

  [[nodiscard]] bool serves(std::span<const double> numbers) const;
  /// Expects numbers that it serves.
  [[nodiscard]] std::vector<double> inputs_for(std::span<const double> numbers) const;

  [[nodiscard]] int num_inputs() const { return num_inputs_; }
  /// None if that number is folded.
  [[nodiscard]] std::optional<int> input_of(int number) const { return roles_[number].input; }

 private:
  struct Role {
    std::optional<int> input;
    /// Without an input.
    double folded = 0;
  };
  std::vector<Role> roles_;
  int num_inputs_ = 0;
};

}  // namespace weakform
