#include <weakform/bridge/modes.hpp>

#include <weakform/bridge/derived_forms.hpp>

namespace weakform {

EigenProblem compile_eigenproblem(const Form& a, const Form& m) {
  const auto shifted = [a, m](double shift) -> BilinearForm {
    // As a constant, so that all shifts share their kernels.
    const Form form = shift == 0 ? a : a - Expr(Constant(mesh_of(a.domain()), shift)) * m;
    return {compile(form), derive_from(form)};
  };
  return {compile(a), compile(m), shifted};
}

}  // namespace weakform
