// The local tensors, end to end, are the values of a matrix assembled as if no two cells shared a dof.
#include <weakform/runtime/assembly/element_tensors.hpp>
#include <weakform/runtime/comm/halo.hpp>

#include <weakform/core/error.hpp>
#include <weakform/runtime/assembly/assembler.hpp>
#include <weakform/runtime/assembly/sparsity.hpp>

namespace weakform {
namespace {

/// It keeps the signs, and has a stride in place of the table.
std::shared_ptr<const Restriction> unshared(const Mesh& mesh, const DofMap& dofmap) {
  return dofmap.source.derived<Restriction>([&] {
    const Index rows = checked_index(Offset{mesh.layers().assembled} * dofmap.width, "rows of local tensors");
    return Restriction{dofmap.width, dofmap.block_size, {rows, 0}, Array<Index>(), dofmap.signs};
  });
}

std::vector<Index> global_dofs(const FunctionSpace& space) {
  checked_index(space.dim(), "global dof numbers");
  const DofMap& dofmap = space.dofmap();
  const auto blocks = dofmap.blocks.read().first(Offset{space.mesh().layers().owned} * dofmap.width);
  std::vector<Index> dofs;
  dofs.reserve(blocks.size() * dofmap.block_size);
  for (const Index block : blocks) {
    const auto first = static_cast<Index>(dofmap.halo->global(block) * dofmap.block_size);
    for (int c = 0; c < dofmap.block_size; ++c) dofs.push_back(first + c);
  }
  return dofs;
}

}  // namespace

ElementTensors element_tensors(const CompiledForm& form, const AssemblyOptions& options) {
  if (form.rank() == 0) {
    throw FormError(
        "a functional has no local tensors. For its share on each cell, multiply it by a test function of DG "
        "0.");
  }
  if (std::ranges::count(form.integrals, Entity::interior_facet, &CompiledIntegral::entity) > 0) {
    throw FormError(
        "an integral over interior facets joins two cells, so it has no tensor for each cell. Assemble it "
        "apart.");
  }
  if (std::ranges::any_of(form.integrals,
                          [](const CompiledIntegral& integral) { return integral.site != nullptr; }))
    throw FormError(
        "an integral over points, or over several meshes, has no tensor for each cell. Assemble it apart.");
  Assembler& assembler = Assembler::of(form, options);
  Shape shape;
  std::vector<std::shared_ptr<const Restriction>> sides;
  std::vector<std::vector<Index>> dofs;
  for (const FunctionSpace& space : form.spaces) {
    shape.push_back(space.element().num_dofs());
    sides.push_back(unshared(form.mesh, space.dofmap()));
    dofs.push_back(global_dofs(space));
  }
  const Restriction &test = *sides.front(), &trial = *sides.back();
  const bool bilinear = form.rank() == 2;
  const auto sparsity =
      bilinear ? sparsity_of(form.mesh, test, trial, Coupling::whole(test, trial, false)) : nullptr;
  Array<double> values(static_cast<std::size_t>(form.mesh.layers().assembled) * size_of(shape));
  assembler.fill(form, values, {&test, bilinear ? &trial : nullptr, sparsity.get()});
  return {form.mesh.layers().owned, std::move(shape), std::move(values), std::move(dofs)};
}

}  // namespace weakform
