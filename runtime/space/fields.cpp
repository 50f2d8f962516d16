#include <weakform/runtime/space/fields.hpp>

#include <limits>

#include <weakform/core/error.hpp>
#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/mesh/connectivity.hpp>
#include <weakform/runtime/mesh/lineage.hpp>
#include <weakform/runtime/mesh/number_positions.hpp>

namespace weakform {
namespace {

void require_rows(std::span<const double> values, const Shape& shape, std::int64_t rows,
                  std::string_view of) {
  const int size = size_of(shape);
  if (std::ssize(values) != rows * size)
    throw MeshError("expected a value of shape ", describe(shape), " for each of the ", rows, " ", of,
                    " of the mesh's input, but got ", static_cast<double>(values.size()) / size);
}

FunctionSpace input_space(const Mesh& mesh, bool per_node, const Shape& shape) {
  return {mesh, per_node ? Element("Lagrange", mesh.cell(), mesh.degree(), shape,
                                   {.lagrange_variant = "equispaced"})
                         : Element("DG", mesh.cell(), 0, shape)};
}

/// Calls `visit` with each node of each cell, or with each cell, and with its block of dofs in an
/// input_space.
template <class Visit>
void for_each_block(const FunctionSpace& space, bool per_node, Visit visit) {
  const std::span<const Index> blocks = space.dofmap().blocks.read();
  const std::span<const Index> nodes = space.mesh().cells().read();
  for (Offset i = 0; i < std::ssize(blocks); ++i) visit(per_node ? nodes[i] : i, blocks[i]);
}

std::span<const std::int64_t> input_numbers(const Mesh& mesh, bool per_node) {
  return per_node ? mesh.input_node_index() : mesh.input_cell_index();
}

/// Gives each node, or each cell, the tensor that starts at `value_of(its input number)`.
template <class ValueOf>
void set_from_input(const Function& function, bool per_node, ValueOf value_of) {
  const auto input = input_numbers(function.space().mesh(), per_node);
  const std::span<double> dofs = function.values().overwrite();
  const Offset size = function.space().dofmap().block_size;
  for_each_block(function.space(), per_node, [&](Offset item, Index block) {
    std::copy_n(value_of(input[item]), size, &dofs[block * size]);
  });
  const Seams* seams = function.space().mesh().lineage().seams.get();
  if (!seams || !per_node) return;
  for_each_block(function.space(), per_node, [&](Offset node, Index block) {
    if (seams->lowest_joined(input[node]) == input[node])
      std::copy_n(value_of(input[node]), size, &dofs[block * size]);
  });
}

void set_from_file(const Function& function, const InputData& data) {
  // Backwards, since of two values for one row the later holds.
  NumberPositions places(4 * data.rows.size());
  for (auto i = static_cast<Index>(data.rows.size()); i-- > 0;)
    if (places.find(data.rows[i]) < 0) places.add(data.rows[i], i);
  const std::vector<double> absent(size_of(data.shape), std::numeric_limits<double>::quiet_NaN());
  set_from_input(function, data.per_node, [&](std::int64_t row) {
    const Index place = places.find(row);
    return place < 0 ? absent.data() : &data.values[place * absent.size()];
  });
}

Function field_named(const Mesh& mesh, const std::string& name) {
  const InputData& data = mesh.input_data().at(name);
  return Function::kept_by_mesh(input_space(mesh, data.per_node, data.shape), name,
                                [&](const Function& function) { set_from_file(function, data); });
}

Function from_rows(const Mesh& mesh, bool per_node, std::span<const double> values, const Shape& shape,
                   std::string name) {
  mesh.ranks().together([&] {
    require_rows(values, shape, per_node ? mesh.num_input_nodes() : mesh.num_input_cells(),
                 per_node ? "nodes" : "cells");
  });
  const Function function(input_space(mesh, per_node, shape), std::move(name));
  set_from_input(function, per_node,
                 [&, size = size_of(shape)](std::int64_t row) { return &values[row * size]; });
  return function;
}

}  // namespace

Function node_function(const Mesh& mesh, std::span<const double> values, const Shape& shape,
                       std::string name) {
  return from_rows(mesh, true, values, shape, std::move(name));
}

Function cell_function(const Mesh& mesh, std::span<const double> values, const Shape& shape,
                       std::string name) {
  return from_rows(mesh, false, values, shape, std::move(name));
}

std::map<std::string, Function> fields(const Mesh& mesh) {
  std::map<std::string, Function> functions;
  for (const auto& [name, data] : mesh.input_data()) functions.emplace(name, field_named(mesh, name));
  return functions;
}

Function orientation_of(const Mesh& mesh) {
  // No file gives a field this name.
  return Function::kept_by_mesh(input_space(mesh, false, {}), "\norientation", [&](const Function& signs) {
    for_each_block(signs.space(), false, [&, values = signs.values().overwrite()](Offset cell, Index block) {
      const auto places = mesh.input_node_order(static_cast<Index>(cell));
      values[block] = 1;
      for (int a = 0; a < num_vertices(mesh.cell()); ++a)
        for (int b = 0; b < a; ++b) values[block] *= places[b] > places[a] ? -1 : 1;
    });
  });
}

InputData field_by_input(const Mesh& mesh, const std::string& name) {
  const InputData& read = mesh.input_data().at(name);
  const Function function = field_named(mesh, name);
  const DofMap& dofmap = function.space().dofmap();
  const std::span<const double> dofs = function.values().read();
  const auto input = input_numbers(mesh, read.per_node);
  InputData data{read.per_node, read.shape, {}, {}};
  std::vector<bool> given(input.size());
  for_each_block(function.space(), read.per_node, [&](Offset item, Index block) {
    if (block >= dofmap.count.owned || given[item]) return;
    given[item] = true;
    data.rows.push_back(input[item]);
    const auto tensor = dofs.subspan(Offset{block} * dofmap.block_size, dofmap.block_size);
    data.values.insert(data.values.end(), tensor.begin(), tensor.end());
  });
  return data;
}

}  // namespace weakform
