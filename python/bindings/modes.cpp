// Eigenproblems and interpolation matrices. These keep the GIL, as assembly does.
#include <pybind11/complex.h>

#include <weakform/bridge/interpolation_matrix.hpp>
#include <weakform/bridge/modes.hpp>
#include <weakform/core/names.hpp>

#include "bindings.hpp"

namespace weakform::python {
namespace {

modes::DominantSearch search_by(const py::function& dominant) {
  return [dominant](const modes::DominantRequest& request) {
    const py::cpp_function multiply([&](const Contiguous<double>& x) {
      std::vector<double> y(x.size());
      request.multiply(span_of(x), y);
      return adopt(std::move(y));
    });
    std::vector<modes::DominantPair> pairs;
    for (const py::handle pair : dominant(multiply, adopt(request.start), request.count, request.basis_size,
                                          request.tolerance, request.restarts)) {
      const auto [value, vector] = pair.cast<std::pair<modes::Complex, Contiguous<modes::Complex>>>();
      pairs.push_back({value, {vector.data(), vector.data() + vector.size()}});
    }
    return pairs;
  };
}

}  // namespace

void bind_modes(py::module_& m) {
  m.def("eigensolve", [](const Form& a, const Form& mass, const Conditions& bcs, int n, modes::Complex target,
                         const SolverOptions& options, const py::function& dominant) {
    const Modes found = eigensolve(
        a, mass, bcs, {n, target, options.petsc, options.assembly, options.library, search_by(dominant)});
    return py::make_tuple(found.values, found.real, found.functions, found.residuals, found.method,
                          found.solves, found.stages);
  });
  m.def("interpolation_matrix", [](const Expr& e, const FunctionSpace& space, const std::string& backend) {
    return interpolation_matrix(e, space, backend_named(backend));
  });
}

}  // namespace weakform::python
