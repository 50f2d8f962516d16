#pragma once

#include <filesystem>

#include <weakform/core/warn.hpp>
#include <weakform/runtime/io/formats/mesh_file.hpp>
#include <weakform/runtime/partition/partition.hpp>

namespace weakform {

struct ReadOptions {
  /// Whether quadrilaterals, hexahedra, prisms and pyramids, in any mix, are cut into simplices.
  bool simplices = false;
  Ordering ordering = Ordering::hilbert;
  Partitioning partitioning = {};
  Warn warn = print_warning;
};

/// Reads a Gmsh file of format 2.2 or 4.1, text or binary, with its physical groups as tags and its views as
/// `input_data`. Input numbers count from 0 in the file's order: all its nodes, and the elements of its
/// highest dimension, of which one that is listed several times counts once. Anything wrong is a MeshError.
/// Serendipity cells are completed, with nodes that follow the file's. Under MPI, rank 0 reads the file and
/// spreads the mesh.
Mesh read_mesh(const std::filesystem::path& path, const ReadOptions& options = {});
Mesh read_mesh(const std::filesystem::path& path, Ordering ordering, const Partitioning& how = {});

/// The same for a file that `parse` reads, which only rank 0 calls. `name` is for messages.
Mesh read_mesh(const std::string& name, const std::function<MeshFile()>& parse, const ReadOptions& options);

}  // namespace weakform
