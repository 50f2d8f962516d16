// How operands reach their values, and what is kept for a space.
#include <weakform/bridge/weakform.hpp>
#include <weakform/runtime/assembly/sparsity.hpp>

#include "../space/support.hpp"

namespace weakform {

TEST_CASE("An operand may read the cells of another mesh through a map") {
  const Mesh mesh = UnitSquareMesh(40, 40), parent = UnitSquareMesh(50, 50);
  const FunctionSpace V(mesh, "Lagrange", 1);
  const Function placeholder(V), of_parent = random_function(FunctionSpace(parent, "Lagrange", 1));
  // Cells that meet here do not there, so one node has several values.
  std::vector<Index> cells(mesh.num_cells());
  for (Index c = 0; c < mesh.num_cells(); ++c) cells[c] = 7 * c % parent.num_cells();

  CompiledForm mapped = compile(placeholder * TestFunction(V) * dx);
  BoundKernel& kernel = mapped.integrals[0].kernel;
  kernel.coefficients = {of_parent};
  kernel.restrictions = {of_parent.space().dofmap().through(cells)};

  // The mass matrix of a triangle is a twelfth of its area, and twice that on the diagonal.
  std::vector<double> expected(V.dim());
  const auto own = V.dofmap().blocks.read(), theirs = of_parent.space().dofmap().blocks.read();
  for (Index c = 0; c < mesh.num_cells(); ++c)
    for (int i = 0; i < 3; ++i)
      for (int j = 0; j < 3; ++j)
        expected[own[3 * c + i]] +=
            (i == j ? 2 : 1) * of_parent.values().read()[theirs[3 * cells[c] + j]] / (12 * mesh.num_cells());
  for (const AssemblyOptions& options :
       {AssemblyOptions{}, {Backend::openmp, Strategy::rowwise}, {Backend::cuda}})
    CHECK(distance(assemble_vector(mapped, options).values().read(), expected) < 1e-16);
}

TEST_CASE("A pattern is shared while its space lives, and dies with it") {
  const Mesh mesh = UnitSquareMesh(4, 4);
  std::weak_ptr<const Sparsity> pattern;
  {
    const FunctionSpace V(mesh, "Lagrange", 2);
    const CompiledForm a = compile(TrialFunction(V) * TestFunction(V) * dx);
    pattern = sparsity_of(a);
    CHECK(&assemble_matrix(a).sparsity() == pattern.lock().get());
    CHECK_FALSE(pattern.expired());
  }
  CHECK(pattern.expired());
}

}  // namespace weakform
