#include <weakform/runtime/io/output/xdmf.hpp>

#include <weakform/runtime/io/hdf5_writer.hpp>
#include <weakform/runtime/io/output/sampling.hpp>
#include <weakform/runtime/io/output/xml.hpp>

namespace weakform::xdmf {
namespace {

std::string_view topology_type(Cell cell, bool linear) {
  switch (cell) {
    case Cell::interval: return linear ? "Polyline" : "Edge_3";
    case Cell::triangle: return linear ? "Triangle" : "Triangle_6";
    case Cell::quadrilateral: return linear ? "Quadrilateral" : "Quadrilateral_9";
    case Cell::tetrahedron: return linear ? "Tetrahedron" : "Tetrahedron_10";
    default: return linear ? "Hexahedron" : "Hexahedron_27";
  }
}

std::string_view attribute_type(int components) {
  return components == 1 ? "Scalar" : components == 3 ? "Vector" : components == 9 ? "Tensor" : "Matrix";
}

/// VTK's older reader takes the last two extents of a matrix for those of one value.
std::vector<std::int64_t> row_shape(int components) {
  if (components == 1) return {};
  if (attribute_type(components) == "Matrix") return {1, components};
  return {components};
}

class Arrays {
 public:
  Arrays(const Ranks& ranks, const std::string& reference)
      : writer_(ranks), reference_(xml::escaped("./" + reference)) {}

  template <class T>
  std::string item(const std::string& path, std::vector<T> values, std::vector<std::int64_t> shape) {
    shape.insert(shape.begin(), writer_.add(path, std::move(values), shape));
    return concat("<DataItem Dimensions=\"", join(shape, " "), "\" NumberType=\"",
                  std::is_floating_point_v<T> ? "Float" : "Int", "\" Precision=\"8\" Format=\"HDF\">",
                  reference_, ":", path, "</DataItem>");
  }

  /// They are stored by number, since a name may have a slash or a colon.
  std::string attributes(std::string_view centre, const std::string& group,
                         std::vector<SampledGrid::Data>& arrays) {
    std::string text;
    for (int i = 0; SampledGrid::Data& data : arrays)
      text += concat("<Attribute Name=\"", xml::escaped(data.name), "\" AttributeType=\"",
                     attribute_type(data.components), "\" Center=\"", centre, "\">",
                     item(concat(group, "/", i++), std::move(data.values), row_shape(data.components)),
                     "</Attribute>");
    return text;
  }

  void write(PendingFile& file) const { writer_.write(file); }

 private:
  hdf5::Writer writer_;
  std::string reference_;
};

std::string information(std::string_view name, const std::string& value, const std::string& within = "") {
  if (std::ranges::any_of(value, [](unsigned char c) { return c < ' '; }))
    throw Error("the tag \"", value, "\" cannot be written to XML, since it has a control character");
  return concat("<Information Name=\"", name, "\" Value=\"", xml::escaped(value), "\">", within,
                "</Information>");
}

/// meshio refuses a second grid or a <Set>. It passes over <Information> whose text is XML, as viewers do.
std::string describe_tags(std::vector<TagTable> tables, int tdim, Arrays& arrays) {
  if (tables.empty()) return "";
  std::string text;
  for (int i = 0; TagTable& table : tables) {
    std::string within = arrays.item(concat("/tags/", i++), std::move(table.rows), {table.width});
    for (const std::string& name : table.names) within += information("name", name);
    const int* const number = std::get_if<int>(&table.tag);
    text += information(concat(table.dimension == tdim ? "cells" : "facets", number ? " numbered" : " named"),
                        number ? std::to_string(*number) : std::get<std::string>(table.tag), within) +
            "\n";
  }
  return concat("\n<Information Name=\"weakform tags\" Value=\"1\">&lt;main/&gt;\n", text, "</Information>");
}

/// XDMF has no cells above degree 2.
SampledGrid storable(SampledGrid grid) {
  if (grid.degree > 2) return subdivided(std::move(grid));
  return grid;
}

Description describe_grid(const Ranks& ranks, SampledGrid grid, bool with_mesh, Arrays& arrays) {
  Description description;
  if (with_mesh) {
    const std::int64_t cells = RowRun::of(ranks, grid.num_cells()).total;
    description.mesh = concat("<Topology TopologyType=\"", topology_type(grid.cell, grid.degree == 1),
                              "\" NumberOfElements=\"", cells, "\" NodesPerElement=\"", grid.width(), "\">",
                              arrays.item("/cells", std::move(grid.cells), {grid.width()}), "</Topology>");
    description.mesh += "<Geometry GeometryType=\"XYZ\">" +
                        arrays.item("/points", std::move(grid.points), {3}) + "</Geometry>";
  }
  description.data = arrays.attributes("Node", "/point_data", grid.point_data);
  description.data += arrays.attributes("Cell", "/cell_data", grid.cell_data);
  return description;
}

}  // namespace

void require_writable(const std::filesystem::path& path) {
  hdf5::require(concat("writing ", path.string()));
  if (path.filename().string().find(':') != std::string::npos)
    throw Error("cannot write ", path.string(), ": XDMF cannot refer to a file with a colon in its name");
}

void require_one(const std::filesystem::path& path, std::span<const SampledGrid> grids) {
  if (grids.size() > 1)
    throw MeshError("cannot write ", path.string(),
                    ": in XDMF, a function on a submesh of facets needs a file of its own. ",
                    "Write w.sub(i) apart, or write all to a .vtu file or a .pvd series");
}

Description store(PendingFile& file, const std::string& reference, SampledGrid grid, bool with_mesh) {
  Arrays arrays(file.ranks(), reference);
  Description description = describe_grid(file.ranks(), storable(std::move(grid)), with_mesh, arrays);
  arrays.write(file);
  return description;
}

Description store(PendingFile& file, const std::string& reference, const Mesh& mesh) {
  SampledGrid grid = storable(sample(mesh));
  Arrays arrays(file.ranks(), reference);
  const std::string tags = describe_tags(tag_tables(mesh, grid), mesh.tdim(), arrays);
  Description description = describe_grid(file.ranks(), std::move(grid), true, arrays);
  description.data += tags;
  arrays.write(file);
  return description;
}

}  // namespace weakform::xdmf
