#pragma once

#include <utility>

#include <weakform/runtime/kernel/algebra.hpp>

namespace weakform::solver {

/// A number that a device may still be working out. As the factor of a later step it is read there, so the
/// host need not wait. It lasts for the next thousand such numbers, on the thread that made it.
class Number {
 public:
  Number(double value = 0) : factor_(value) {}
  /// One that a kernel is about to write to the device, and where it is to go.
  static std::pair<Number, double*> on_its_way();

  /// Waits for all that are on their way, with one copy.
  [[nodiscard]] double value() const;
  /// What the host knows of it, and what a kernel is to multiply that by.
  [[nodiscard]] double factor() const { return factor_; }
  [[nodiscard]] kernel::Quotient rest() const;

  friend Number operator*(double factor, Number number) {
    number.factor_ *= factor;
    return number;
  }
  /// Neither may be a quotient already. Over zero, it is zero.
  friend Number operator/(Number top, const Number& bottom) {
    top.factor_ = bottom.factor_ == 0 ? 0 : top.factor_ / bottom.factor_;
    top.bottom_ = bottom.top_;
    return top;
  }

 private:
  double factor_;
  /// How many came before each, or -1 for none.
  Offset top_ = -1, bottom_ = -1;
};

}  // namespace weakform::solver
