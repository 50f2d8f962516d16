#pragma once

#include <weakform/runtime/assembly/compiled_form.hpp>

namespace weakform::solver {

/// What a form reads. Equal at two times only if assembly would give the same tensor.
struct FormInputs {
  std::uint64_t tags = 0;
  std::vector<std::uint64_t> arrays = {};
  std::vector<double> constants = {};

  static FormInputs of(const CompiledForm& form) {
    FormInputs inputs{form.mesh.tags_version(), {form.mesh.points().version()}};
    for (const CompiledIntegral& integral : form.integrals) {
      for (const Function& coefficient : integral.kernel.coefficients)
        inputs.arrays.push_back(coefficient.values().version());
      for (const Constant& constant : integral.kernel.constants)
        inputs.constants.insert(inputs.constants.end(), constant.values().begin(), constant.values().end());
    }
    return inputs;
  }

  bool operator==(const FormInputs&) const = default;
};

}  // namespace weakform::solver
