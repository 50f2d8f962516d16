#include <slepceps.h>

#include <weakform/core/error.hpp>
#include <weakform/runtime/modes/search_options.hpp>
#include <weakform/runtime/solve/petsc/objects.hpp>

namespace weakform::modes {
namespace {

using namespace solver;
using solver::petsc::check;

std::vector<DominantPair> converged_pairs(EPS eps, const DominantRequest& request) {
  PetscInt count = 0;
  check(EPSGetConverged(eps, &count));
  Values real(request.start.size(), {.ranks = request.ranks}), imaginary = unset_like(real);
  std::vector<DominantPair> pairs(count);
  for (PetscInt k = 0; k < count; ++k) {
    double re = 0, im = 0;
    solver::petsc::lend(real, Memory::host, [&](Vec first) {
      solver::petsc::lend(imaginary, Memory::host,
                          [&](Vec second) { check(EPSGetEigenpair(eps, k, &re, &im, first, second)); });
    });
    pairs[k] = {{re, im}, std::vector<Complex>(real.size())};
    std::ranges::transform(real.read(), imaginary.read(), pairs[k].vector.begin(),
                           [](double x, double y) { return Complex(x, y); });
  }
  return pairs;
}

std::vector<DominantPair> run_slepc(const OptionSet& options, const DominantRequest& request) {
  // PETSc would wait unseen for a rank that has exited.
  request.ranks.barrier();
  const solver::petsc::Database database(options);
  const solver::petsc::Database::Scope scope(database);
  check(SlepcInitializeNoArguments());

  const Place place{.ranks = request.ranks};
  const auto size = static_cast<Index>(request.start.size());
  const auto multiply = [&](In x, Out y) { request.multiply(x.read(), y.array().overwrite()); };
  const auto shell = solver::petsc::make_shell({{size, size}, place, multiply}, Memory::host);
  const Values start(Array<double>(request.start), place);
  const auto lent = solver::petsc::lend(start, Memory::host);
  Vec initial = lent;

  solver::petsc::Owned<EPS, EPSDestroy> eps;
  check(EPSCreate(solver::petsc::communicator_of(request.ranks), eps.out()));
  check(EPSSetOperators(eps, shell, nullptr));
  check(EPSSetProblemType(eps, EPS_NHEP));
  check(EPSSetWhichEigenpairs(eps, EPS_LARGEST_MAGNITUDE));
  check(EPSSetDimensions(eps, request.count, request.basis_size, PETSC_DETERMINE));
  check(EPSSetTolerances(eps, request.tolerance, request.restarts));
  check(EPSSetInitialSpace(eps, 1, &initial));
  check(EPSSetFromOptions(eps));
  check(EPSSolve(eps));
  return converged_pairs(eps, request);
}

}  // namespace

DominantSearch slepc_search(const OptionSet& options) {
  return [options](const DominantRequest& request) {
    std::vector<DominantPair> pairs = run_slepc(options, request);
    if (request.ranks.any(options.unread().empty())) return pairs;
    throw BackendError("SLEPc has no use for the option", options.unread().size() > 1 ? "s " : " ",
                       join(options.unread()), ". Check the spelling.");
  };
}

}  // namespace weakform::modes
