#pragma once

#include <weakform/runtime/assembly/assemble.hpp>
#include <weakform/runtime/assembly/placement.hpp>

namespace weakform {

/// A bilinear form that is applied, in float or double, from factors that it has stored at its quadrature
/// points. A product reads no coordinates or coefficients, and fixes no dofs. All calls are collective.
template <class T>
class StoredProduct {
 public:
  /// It picks its own strategy. A form that was compiled ahead of time is a BackendError.
  StoredProduct(CompiledForm a, Backend backend);

  /// Stores the factors of `scale` times the form, with its present data.
  void update(double scale = 1);
  /// Both have room for their ghosts. Those of `x` must be current, and those of `y` are left undefined.
  void multiply(const Array<T>& x, Array<T>& y);

 private:
  /// One integral over one part of this process's cells.
  struct Job {
    std::size_t integral;
    Placement placement;
    std::shared_ptr<const Region> region = placement.region();
    std::unique_ptr<Launch> apply = {}, store = {};
    int tile = kernel::slice_rows;
    Array<T> factors = Array<T>();
    Inputs inputs = {};
  };

  Job prepare(std::size_t integral, const StoredCode& code, Placement placement) const;
  [[nodiscard]] TensorShape seen_by(const Job& job) const;

  CompiledForm form_;
  Backend backend_;
  Strategy strategy_;
  Executor executor_;
  std::vector<Job> jobs_;
};

extern template class StoredProduct<float>;
extern template class StoredProduct<double>;

}  // namespace weakform
