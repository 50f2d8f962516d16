#include <weakform/bench/cost.hpp>

#include <weakform/compiler/emit/target.hpp>
#include <weakform/compiler/lower.hpp>
#include <weakform/runtime/assembly/assembler.hpp>

namespace weakform::bench {
namespace {

/// Adds up the bytes of arrays, counting each row once however often it is read, and by whatever name.
class Footprint {
 public:
  explicit Footprint(bool counts_maps) : counts_maps_(counts_maps) {}

  /// The rows of a dof map that these items read.
  void read_map(const ItemList& items, const Array<Index>& map, int width) {
    if (!counts_maps_) return;
    Rows& rows = rows_of(map.read().data(), map.size() / width, width * sizeof(Index));
    for_each_cell(items, [&](Offset cell) { rows.read[cell] = 1; });
  }

  /// Those, and the blocks of `values` that they point to.
  void gather(const ItemList& items, const Array<Index>& map, int width, const void* values, Offset blocks,
              int block_size) {
    read_map(items, map, width);
    Rows& rows = rows_of(values, blocks, block_size * sizeof(double));
    const auto numbers = map.read();
    for_each_cell(items, [&](Offset cell) {
      for (const Index block : numbers.subspan(cell * width, width)) rows.read[block] = 1;
    });
  }

  [[nodiscard]] double bytes() const {
    double sum = 0;
    for (const auto& [array, rows] : arrays_) sum += std::ranges::count(rows.read, 1) * rows.bytes_each;
    return sum;
  }

 private:
  struct Rows {
    std::vector<std::uint8_t> read;
    double bytes_each = 0;
  };

  Rows& rows_of(const void* array, std::size_t count, double bytes_each) {
    Rows& rows = arrays_[array];
    rows.read.resize(count);
    rows.bytes_each = bytes_each;
    return rows;
  }

  template <class Visit>
  static void for_each_cell(const ItemList& items, Visit visit) {
    const auto cells = items.cells.read();
    for (Offset i = 0; i < items.count * items.cells_per_item; ++i) visit(cells.empty() ? i : cells[i]);
  }

  bool counts_maps_;
  std::map<const void*, Rows> arrays_;
};

}  // namespace

Cost cost_of(const Form& form, const AssemblyOptions& options, Offset tensor_entries) {
  const auto [backend, strategy] = options;
  const CompiledForm compiled = compile(form);
  const Mesh& mesh = compiled.mesh;
  Cost cost;
  const bool by_patches =
      backend == Backend::openmp && strategy && (strategy == Strategy::patch || compiled.rank() == 0);
  Footprint footprint(!by_patches);
  for (const LoweredIntegral& integral : lower(form)) {
    const ReferenceIntegrand& integrand = integral.integrand;
    if (integrand.monomials.empty()) continue;
    const ItemList items = region_of(mesh, integrand.entity, integral.tags)->items;
    cost.flops += items.count * ir::count_flops(schedule_loops(integrand, target_for(backend).budget));

    footprint.gather(items, mesh.cells(), mesh.nodes_per_cell(), mesh.identity(), mesh.num_nodes(),
                     mesh.gdim());
    for (const FunctionSpace& space : compiled.spaces)
      if (strategy != Strategy::patch) footprint.read_map(items, space.dofmap().blocks, space.dofmap().width);
    for (const SymbolPtr& symbol : integrand.coefficients) {
      const Function f = function_of(*symbol);
      const DofMap& dofs = f.space().dofmap();
      footprint.gather(items, dofs.blocks, dofs.width, f.identity(), dofs.count.local(), dofs.block_size);
    }
  }
  cost.bytes = footprint.bytes() + static_cast<double>(tensor_entries) * sizeof(double);
  if (strategy) cost.bytes += static_cast<double>(Assembler::of(compiled, options).table_bytes());
  return cost;
}

}  // namespace weakform::bench
