#include <weakform/runtime/solve/complex_direct.hpp>

#include <weakform/core/activity.hpp>

namespace weakform::solver {
namespace {

class ComplexDirect : public Method {
 public:
  ComplexDirect(const AssembledMatrix& system, std::unique_ptr<ComplexFactors> factors,
                std::function<std::unique_ptr<Method>()> make_real)
      : system_(system), factors_(std::move(factors)), make_real_(std::move(make_real)) {}

  [[nodiscard]] std::string name() const override { return real_ ? real_->name() : factors_->name(); }
  [[nodiscard]] Memory memory() const override { return Memory::host; }

  LinearOutcome solve(In b, Out x, const Goal& goal) override {
    follow_matrix();
    return real_ ? real_->solve(b, x, goal) : solve_complex(b, x, false);
  }

  LinearOutcome solve_transposed(In b, Out x) override {
    follow_matrix();
    return real_ ? real_->solve_transposed(b, x) : solve_complex(b, x, true);
  }

 private:
  void follow_matrix() {
    if (assemblies_ == system_.assemblies()) return;
    if (const std::optional<ComplexRows> rows = ComplexRows::of(system_.matrix())) {
      const Activity timed("factorise or precondition");
      real_.reset();
      factors_->factorise(*rows);
    } else if (!real_) {
      real_ = make_real_();
    }
    assemblies_ = system_.assemblies();
  }

  LinearOutcome solve_complex(In b, Out x, bool adjoint) {
    const Activity timed("linear solver");
    const auto load = b.read();
    const auto values = x.array().overwrite();
    std::ranges::copy(load, values.begin());
    factors_->solve({reinterpret_cast<std::complex<double>*>(values.data()), load.size() / 2}, adjoint);
    return {};
  }

  const AssembledMatrix& system_;
  std::unique_ptr<ComplexFactors> factors_;
  std::function<std::unique_ptr<Method>()> make_real_;
  std::unique_ptr<Method> real_;
  int assemblies_ = -1;
};

}  // namespace

std::unique_ptr<Method> make_complex_direct(const AssembledMatrix& system,
                                            std::unique_ptr<ComplexFactors> factors,
                                            std::function<std::unique_ptr<Method>()> real_method) {
  return std::make_unique<ComplexDirect>(system, std::move(factors), std::move(real_method));
}

}  // namespace weakform::solver
