// Functions from data in the numbering of a mesh's input. Under MPI, every rank gives all the rows.
#pragma once

#include <weakform/runtime/space/function.hpp>

namespace weakform {

/// A Lagrange function of the geometry's degree, from a tensor for each input node, unused ones included.
Function node_function(const Mesh& mesh, std::span<const double> values, const Shape& shape = {},
                       std::string name = {});

/// A function that is constant on each cell, from a tensor for each input cell.
Function cell_function(const Mesh& mesh, std::span<const double> values, const Shape& shape = {},
                       std::string name = {});

/// The data that the mesh's file held, NaN where it gave no value. The values belong to the mesh, so a change
/// to them shows in what every call gives. The first call is collective.
std::map<std::string, Function> fields(const Mesh& mesh);

/// On each cell, -1 if sorting its vertices turned it over, and otherwise 1.
Function orientation_of(const Mesh& mesh);

/// One of those as it now is, in the input's numbering. Each row is given by one rank.
InputData field_by_input(const Mesh& mesh, const std::string& name);

}  // namespace weakform
