#include <weakform/runtime/io/output/sampling.hpp>

#include <set>

#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/io/formats/node_order.hpp>
#include <weakform/runtime/io/output/cell_means.hpp>
#include <weakform/runtime/io/owned.hpp>
#include <weakform/runtime/mesh/topology.hpp>
#include <weakform/runtime/mesh/vertex_order.hpp>
#include <weakform/runtime/mesh/with_seams.hpp>
#include <weakform/runtime/space/cell_dofs.hpp>

namespace weakform {
namespace {

/// A real function that is not mixed, and the name of its array.
struct Part {
  Function function;
  std::string name;

  [[nodiscard]] const Mesh& mesh() const { return function.space().mesh(); }
  [[nodiscard]] const Basis& basis() const { return *function.space().element().fields()[0].basis; }
  [[nodiscard]] bool per_cell() const { return basis().degree == 0; }
};

void add_parts(const Function& function, const std::string& name, std::vector<Part>& parts) {
  const Element& element = function.space().element();
  if (element.is_mixed()) {
    for (int i = 0; i < element.num_parts(); ++i) add_parts(function.sub(i), concat(name, "_", i), parts);
  } else if (element.is_complex()) {
    add_parts(function.real_part(), name + "_re", parts);
    add_parts(function.imaginary_part(), name + "_im", parts);
  } else {
    parts.push_back({element.fields()[0].basis->rule ? cell_means(function) : function, name});
  }
}

std::vector<Part> parts_of(std::span<const Function> functions) {
  std::vector<Part> parts;
  for (const Function& function : functions)
    add_parts(function, (function.name().empty() ? "f" : "") + name_with_path(function), parts);
  std::set<std::string> taken;
  for (Part& part : parts) {
    const std::string wanted = part.name;
    for (int copy = 2; !taken.insert(part.name).second; ++copy) part.name = concat(wanted, " (", copy, ")");
  }
  return parts;
}

/// Numbers the nodes in the input's order, passing over those that are not used.
std::vector<std::int64_t> used_nodes_before(const Mesh& mesh) {
  const RowShuffle shuffle(mesh.ranks(), mesh.input_node_index(), mesh.num_input_nodes());
  std::vector<std::int64_t> before = shuffle.to_share(std::vector<std::int64_t>(mesh.num_nodes(), 1), 1);
  const RowRun used = RowRun::of(mesh.ranks(), std::reduce(before.begin(), before.end()));
  std::exclusive_scan(before.begin(), before.end(), before.begin(), used.first);
  return shuffle.from_share(before, 1);
}

/// The number in the grid of each node of an equispaced space.
std::vector<std::int64_t> number_points(const FunctionSpace& space, bool continuous) {
  const Mesh& mesh = space.mesh();
  const DofMap& dofmap = space.dofmap();
  const auto blocks = dofmap.blocks.read();
  std::vector<std::int64_t> numbers(dofmap.count.local());
  if (!continuous) {
    const auto input_cell = mesh.input_cell_index();
    for (std::size_t i = 0; i < blocks.size(); ++i)
      numbers[blocks[i]] = input_cell[i / dofmap.width] * dofmap.width + static_cast<int>(i % dofmap.width);
  } else if (space.element().degree() == mesh.degree()) {
    const std::vector<std::int64_t> of_node = used_nodes_before(mesh);
    const auto nodes = mesh.cells().read();
    for (std::size_t i = 0; i < blocks.size(); ++i) numbers[blocks[i]] = of_node[nodes[i]];
  } else {
    for (Index block = 0; block < std::ssize(numbers); ++block) numbers[block] = dofmap.halo->global(block);
  }
  return numbers;
}

Element grid_element(Cell cell, int degree, bool continuous, const Shape& shape = {}) {
  return {continuous ? "Lagrange" : "DG", cell, degree, shape, {.lagrange_variant = "equispaced"}};
}

/// For each of this rank's own cells, the blocks of an equispaced space, in the order of the input's nodes.
template <class Visit>
void for_each_listed_cell(const FunctionSpace& space, Visit visit) {
  const Mesh& mesh = space.mesh();
  const Basis& basis = *space.element().fields()[0].basis;
  const VertexOrders orders(basis);
  const Connectivity blocks{space.dofmap().blocks.read(), basis.size, mesh.cell()};
  for_each_index(mesh.layers().owned, [&](Index cell) {
    const auto places = orders.places(orders.code_of(mesh.input_node_order(cell)));
    visit(cell, [&](int k) { return blocks[cell][places[k]]; });
  });
}

struct PointNumbers {
  /// For each block of an equispaced space.
  std::vector<std::int64_t> of_block;
  std::int64_t total;
};

/// For a discontinuous space on a periodic mesh: those that a continuous one would have without the seams,
/// whose two sides lie apart in a picture.
PointNumbers number_points_unjoined(const FunctionSpace& broken) {
  const Mesh open = with_seams(broken.mesh(), nullptr);
  const FunctionSpace space(open, grid_element(open.cell(), broken.element().degree(), true));
  const std::vector<std::int64_t> of_block = number_points(space, true);
  const int width = space.dofmap().width;
  std::vector<std::int64_t> rows(Offset{open.layers().owned} * width);
  for_each_listed_cell(space, [&](Offset cell, auto block) {
    for (int k = 0; k < width; ++k) rows[cell * width + k] = of_block[block(k)];
  });
  rows = shuffle_of_owned_cells(broken.mesh())
             .from_share(shuffle_of_owned_cells(open).to_share(rows, width), width);
  PointNumbers numbers{std::vector<std::int64_t>(rows.size()), space.dim()};
  for_each_listed_cell(broken, [&](Offset cell, auto block) {
    for (int k = 0; k < width; ++k) numbers.of_block[block(k)] = rows[cell * width + k];
  });
  return numbers;
}

PointNumbers numbers_for(const FunctionSpace& space, bool continuous) {
  if (!continuous || !space.mesh().is_periodic()) return {number_points(space, continuous), space.dim()};
  return *space.mesh().source().derived<PointNumbers>(space.element(),
                                                      [&] { return number_points_unjoined(space); });
}

/// A function in this element on `mesh`. From a submesh, the element is discontinuous, and NaN elsewhere.
Function sampled_on(const Mesh& mesh, const Element& element, const Part& part) {
  Function own = Function(FunctionSpace(part.mesh(), element)).interpolate(part.function);
  if (part.mesh() == mesh) return own;
  const Function whole(FunctionSpace(mesh, element));
  const CellDofs from(own.space()), to(whole.space());
  const auto known = own.values().read();
  const auto values = whole.values().modify();
  const CellsIn in_part(part.mesh(), mesh);
  for_each_index(mesh.layers().owned, [&](Index cell) {
    const Index source = in_part(cell);
    for (int k = 0; k < to.size(); ++k)
      values[to.dof(cell, k)] =
          source < 0 ? std::numeric_limits<double>::quiet_NaN() : known[from.dof(source, k)];
  });
  return whole;
}

/// Vectors and square matrices are padded to three dimensions, as ParaView's filters want them.
SampledGrid::Data padded(const std::string& name, const Shape& shape, std::vector<double> values) {
  const bool fits = (shape.size() == 1 || (shape.size() == 2 && shape[0] == shape[1])) && shape[0] < 3;
  if (!fits) return {name, size_of(shape), std::move(values)};
  const int components = size_of(Shape(shape.size(), 3));
  const std::size_t size = size_of(shape);
  std::vector<double> table(values.size() / size * components);
  for (std::size_t c = 0; c < size; ++c)
    for (std::size_t row = 0; row < values.size() / size; ++row)
      table[row * components + c / shape[0] * 3 + c % shape[0]] = values[row * size + c];
  return {name, components, std::move(table)};
}

/// The points of a grid are the nodes of an equispaced space. Each rank gives those and the cells that it
/// owns.
class Sampler {
 public:
  Sampler(const Mesh& mesh, int degree, bool continuous)
      : mesh_(mesh),
        degree_(degree),
        continuous_(continuous && !mesh.is_periodic()),
        space_(mesh, element({})),
        numbers_(numbers_for(space_, continuous)),
        points_(mesh.ranks(), std::span(numbers_.of_block).first(space_.dofmap().count.owned),
                numbers_.total),
        cells_(shuffle_of_owned_cells(mesh)) {}

  [[nodiscard]] SampledGrid grid() const {
    const Basis& basis = *space_.element().fields()[0].basis;
    const std::vector<int> vtk_order = vtk_node_order(basis);
    std::vector<std::int64_t> cells(Offset{mesh_.layers().owned} * basis.size);
    for_each_listed_cell(space_, [&](Offset cell, auto block) {
      for (int k = 0; k < basis.size; ++k)
        cells[cell * basis.size + k] = numbers_.of_block[block(vtk_order[k])];
    });
    return {mesh_.cell(), degree_,
            padded("", {mesh_.gdim()}, points_.to_share(coordinates(), mesh_.gdim())).values,
            cells_.to_share(cells, basis.size)};
  }

  [[nodiscard]] SampledGrid::Data point_data(const Part& part) const {
    const Shape shape = part.function.space().value_shape();
    const Function sampled = sampled_on(mesh_, element(shape), part);
    const auto values = sampled.values().read();
    return padded(part.name, shape,
                  points_.to_share(std::vector(values.begin(), values.end()), size_of(shape)));
  }

  [[nodiscard]] SampledGrid::Data cell_data(const Part& part) const {
    const Shape shape = part.function.space().value_shape();
    const Function sampled = sampled_on(mesh_, Element("DG", mesh_.cell(), 0, shape), part);
    const auto values = sampled.values().read();
    const std::size_t size = size_of(shape);
    std::vector<double> of_cell;
    for (const Index block : sampled.space().dofmap().blocks.read().first(mesh_.layers().owned))
      std::copy_n(&values[block * size], size, std::back_inserter(of_cell));
    return cell_data(part.name, shape, of_cell);
  }

  [[nodiscard]] SampledGrid::Data cell_data(const std::string& name, const Shape& shape,
                                            const std::vector<double>& of_cell) const {
    return padded(name, shape, cells_.to_share(of_cell, size_of(shape)));
  }

 private:
  [[nodiscard]] Element element(const Shape& shape) const {
    return grid_element(mesh_.cell(), degree_, continuous_, shape);
  }

  /// Where the points are the mesh's nodes, they keep every bit.
  [[nodiscard]] std::vector<double> coordinates() const {
    if (!continuous_ || degree_ != mesh_.degree()) return space_.dof_coordinates();
    const std::size_t gdim = mesh_.gdim();
    const auto x = mesh_.points().read();
    const auto nodes = mesh_.cells().read();
    const auto blocks = space_.dofmap().blocks.read();
    std::vector<double> of_block(numbers_.of_block.size() * gdim);
    for (std::size_t i = 0; i < blocks.size(); ++i)
      std::copy_n(&x[nodes[i] * gdim], gdim, &of_block[blocks[i] * gdim]);
    return of_block;
  }

  Mesh mesh_;
  int degree_;
  /// Whether `space_` is. Cells may share their points even if not.
  bool continuous_;
  FunctionSpace space_;
  PointNumbers numbers_;
  RowShuffle points_, cells_;
};

/// Parts that share a mesh, or those on the cells of a mesh and of its submeshes.
SampledGrid sample_together(std::span<const Part> parts) {
  const bool one_mesh = std::ranges::count(parts, parts[0].mesh(), &Part::mesh) == std::ssize(parts);
  const Mesh& mesh = one_mesh ? parts[0].mesh() : parts[0].mesh().root();
  int degree = mesh.degree();
  bool continuous = true;
  for (const Part& part : parts) {
    degree = std::max(degree, part.basis().degree);
    continuous = continuous && ((part.basis().continuous && part.mesh() == mesh) || part.per_cell());
  }

  const Sampler sampler(mesh, degree, continuous);
  SampledGrid grid = sampler.grid();
  for (const Part& part : parts) {
    if (part.per_cell())
      grid.cell_data.push_back(sampler.cell_data(part));
    else
      grid.point_data.push_back(sampler.point_data(part));
  }
  return grid;
}

/// Gives each grid the arrays of all, with NaN in those of the others.
void share_arrays(std::vector<SampledGrid>& grids, std::vector<SampledGrid::Data> SampledGrid::* kind,
                  std::int64_t (SampledGrid::*rows)() const) {
  std::vector<std::vector<SampledGrid::Data>> shared(grids.size());
  for (std::size_t owner = 0; owner < grids.size(); ++owner)
    for (auto& [name, components, values] : grids[owner].*kind)
      for (std::size_t g = 0; g < grids.size(); ++g) {
        auto& own = shared[g].emplace_back(SampledGrid::Data{name, components, {}}).values;
        g == owner ? own.swap(values)
                   : own.assign((grids[g].*rows)() * components, std::numeric_limits<double>::quiet_NaN());
      }
  for (std::size_t g = 0; g < grids.size(); ++g) grids[g].*kind = std::move(shared[g]);
}

}  // namespace

SampledGrid sample(const Mesh& mesh) {
  const Sampler sampler(mesh, mesh.degree(), true);
  SampledGrid grid = sampler.grid();
  std::vector<Tag> numbers = mesh.cell_tags();
  std::erase_if(numbers, [](const Tag& tag) { return !std::holds_alternative<int>(tag); });
  if (numbers.empty()) return grid;
  std::vector<double> lowest(mesh.num_cells());
  for (auto tag = numbers.rbegin(); tag != numbers.rend(); ++tag)
    for (const Index cell : mesh.tagged_cells({&*tag, 1})) lowest[cell] = std::get<int>(*tag);
  grid.cell_data.push_back(sampler.cell_data("cell_tag", {}, lowest));
  return grid;
}

std::vector<SampledGrid> sample(std::span<const Function> functions) {
  const std::vector<Part> parts = parts_of(functions);
  const Mesh& root = parts[0].mesh().root();
  const auto host_of = [&](const Part& part) {
    return part.mesh().tdim() < root.tdim() ? part.mesh() : root;
  };
  std::vector<std::vector<Part>> groups;
  for (const Part& part : parts) {
    if (part.mesh().root() != root)
      throw MeshError("the functions \"", parts[0].name, "\" and \"", part.name,
                      "\" are on different meshes; write them to separate files");
    const auto group =
        std::ranges::find(groups, host_of(part), [&](const auto& others) { return host_of(others[0]); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(part);
  }
  std::vector<SampledGrid> grids;
  std::ranges::transform(groups, std::back_inserter(grids), sample_together);
  share_arrays(grids, &SampledGrid::point_data, &SampledGrid::num_points);
  share_arrays(grids, &SampledGrid::cell_data, &SampledGrid::num_cells);
  return grids;
}

}  // namespace weakform
