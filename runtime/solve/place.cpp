#include <weakform/runtime/solve/place.hpp>

#include <weakform/runtime/assembly/assembler.hpp>

namespace weakform::solver {

Place place_of(const CompiledForm& form, const AssemblyOptions& options) {
  return {options.backend == Backend::cuda ? Assembler::of(form, options).executor() : Executor(),
          form.mesh.ranks()};
}

}  // namespace weakform::solver
