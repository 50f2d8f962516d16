#pragma once

#include <weakform/runtime/solve/method.hpp>

namespace weakform::solver {

/// A method, most often a library's factorisation, as a preconditioner or as the solver of a coarse level.
class LibraryLevel : public Preconditioner {
 public:
  /// It keeps `system` alive for the method, if that is given.
  explicit LibraryLevel(std::shared_ptr<Method> method, std::unique_ptr<AssembledMatrix> system = {})
      : system_(std::move(system)), method_(std::move(method)) {}

  [[nodiscard]] std::string name() const override {
    const std::string whole = method_->name();
    return whole.substr(0, whole.rfind(" ("));
  }
  [[nodiscard]] Memory memory() const { return method_->memory(); }
  void apply(In b, Out x) override {
    set(x, 0.0);
    method_->solve(b, x, {});
  }

 private:
  std::unique_ptr<AssembledMatrix> system_;
  std::shared_ptr<Method> method_;
};

}  // namespace weakform::solver
