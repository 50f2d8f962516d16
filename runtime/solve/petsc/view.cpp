#include <weakform/runtime/solve/petsc/view.hpp>

#include <utility>

namespace weakform::solver::petsc {

PetscOptions View::present_settings() const {
  const auto held = lock();
  PC pc = nullptr;
  KSPType ksp_type = nullptr;
  PCType pc_type = nullptr;
  PetscBool reads_guess = PETSC_FALSE;
  double rtol = 0, atol = 0, stol = 0;
  check(KSPGetPC(krylov, &pc));
  check(KSPGetType(krylov, &ksp_type));
  check(PCGetType(pc, &pc_type));
  check(KSPGetInitialGuessNonzero(krylov, &reads_guess));
  check(KSPGetTolerances(krylov, &rtol, &atol, nullptr, nullptr));
  PetscOptions settings{{"ksp_type", ksp_type ? ksp_type : ""},
                        {"pc_type", pc_type ? pc_type : ""},
                        {"ksp_initial_guess_nonzero", reads_guess ? "true" : "false"},
                        {"ksp_rtol", concat(rtol)},
                        {"ksp_atol", concat(atol)}};
  if (!newton) return settings;
  PetscInt steps = 0;
  check(SNESGetTolerances(newton, &atol, &rtol, &stol, &steps, nullptr));
  settings.insert({{"snes_atol", concat(atol)},
                   {"snes_rtol", concat(rtol)},
                   {"snes_stol", concat(stol)},
                   {"snes_max_it", concat(steps)}});
  return settings;
}

PetscOptions View::changes() {
  const PetscOptions before = std::exchange(settings_, present_settings());
  PetscOptions changed;
  std::ranges::set_difference(settings_, before, std::inserter(changed, changed.end()));
  return changed;
}

}  // namespace weakform::solver::petsc
