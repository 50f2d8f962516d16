#include <weakform/runtime/io/output/sampling.hpp>

#include <set>

#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/io/formats/node_order.hpp>
#include <weakform/runtime/io/owned.hpp>
#include <weakform/runtime/mesh/topology.hpp>
#include <weakform/runtime/mesh/vertex_order.hpp>

namespace weakform {
namespace {

/// A function that is not mixed, and the name of its array.
struct Part {
  Function function;
  std::string name;

  [[nodiscard]] const Basis& basis() const { return *function.space().element().fields()[0].basis; }
  [[nodiscard]] bool per_cell() const { return basis().degree == 0; }
};

void add_parts(const Function& function, const std::string& name, std::vector<Part>& parts) {
  const Element& element = function.space().element();
  if (!element.is_mixed()) return parts.push_back({function, name});
  for (int i = 0; i < element.num_parts(); ++i) add_parts(function.sub(i), concat(name, "_", i), parts);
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
        continuous_(continuous),
        space_(mesh, element({})),
        numbers_(number_points(space_, continuous)),
        points_(mesh.ranks(), std::span(numbers_).first(space_.dofmap().count.owned), space_.dim()),
        cells_(shuffle_of_owned_cells(mesh)) {}

  [[nodiscard]] SampledGrid grid() const {
    const Basis& basis = *space_.element().fields()[0].basis;
    const std::vector<int> vtk_order = vtk_node_order(basis);
    const VertexOrders orders(basis);
    const Connectivity blocks{space_.dofmap().blocks.read(), basis.size, mesh_.cell()};
    std::vector<std::int64_t> cells(Offset{mesh_.layers().owned} * basis.size);
    for_each_index(mesh_.layers().owned, [&](Offset cell) {
      const auto places = orders.places(orders.code_of(mesh_.input_node_order(cell)));
      for (int k = 0; k < basis.size; ++k)
        cells[cell * basis.size + k] = numbers_[blocks[cell][places[vtk_order[k]]]];
    });
    return {mesh_.cell(), degree_,
            padded("", {mesh_.gdim()}, points_.to_share(coordinates(), mesh_.gdim())).values,
            cells_.to_share(cells, basis.size)};
  }

  [[nodiscard]] SampledGrid::Data point_data(const Part& part) const {
    const Shape shape = part.function.space().value_shape();
    const Function sampled = Function(FunctionSpace(mesh_, element(shape))).interpolate(part.function);
    const auto values = sampled.values().read();
    return padded(part.name, shape,
                  points_.to_share(std::vector(values.begin(), values.end()), size_of(shape)));
  }

  [[nodiscard]] SampledGrid::Data cell_data(const Part& part) const {
    const Shape shape = part.function.space().value_shape();
    const Function sampled = Function(FunctionSpace(mesh_, "DG", 0, shape)).interpolate(part.function);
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
    return {
        continuous_ ? "Lagrange" : "DG", mesh_.cell(), degree_, shape, {.lagrange_variant = "equispaced"}};
  }

  /// Where the points are the mesh's nodes, they keep every bit.
  [[nodiscard]] std::vector<double> coordinates() const {
    if (!continuous_ || degree_ != mesh_.degree()) return space_.dof_coordinates();
    const std::size_t gdim = mesh_.gdim();
    const auto x = mesh_.points().read();
    const auto nodes = mesh_.cells().read();
    const auto blocks = space_.dofmap().blocks.read();
    std::vector<double> of_block(numbers_.size() * gdim);
    for (std::size_t i = 0; i < blocks.size(); ++i)
      std::copy_n(&x[nodes[i] * gdim], gdim, &of_block[blocks[i] * gdim]);
    return of_block;
  }

  Mesh mesh_;
  int degree_;
  bool continuous_;
  FunctionSpace space_;
  std::vector<std::int64_t> numbers_;
  RowShuffle points_, cells_;
};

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

SampledGrid sample(std::span<const Function> functions) {
  const Mesh& mesh = functions[0].space().mesh();
  const std::vector<Part> parts = parts_of(functions);
  int degree = mesh.degree();
  bool continuous = true;
  for (const Part& part : parts) {
    if (part.function.space().mesh() != mesh)
      throw MeshError("the functions \"", parts[0].name, "\" and \"", part.name,
                      "\" are on different meshes; write them to separate files");
    degree = std::max(degree, part.basis().degree);
    continuous = continuous && (part.basis().continuous || part.per_cell());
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

}  // namespace weakform
