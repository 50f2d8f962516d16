#include <weakform/runtime/io/write.hpp>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/io/output/sampling.hpp>
#include <weakform/runtime/io/output/vtu.hpp>
#include <weakform/runtime/io/output/xdmf.hpp>
#include <weakform/runtime/io/output/xml.hpp>
#include <weakform/runtime/mesh/tags.hpp>

namespace weakform {
namespace {

void require_format(const std::filesystem::path& path) {
  if (path.extension() == ".xdmf") return xdmf::require_writable(path);
  if (path.extension() != ".vtu")
    throw Error("cannot write ", path.string(),
                ": the format follows the extension, which must be .vtu or .xdmf",
                path.extension() == ".pvd" ? ". A .pvd file is written by a TimeSeries" : "");
}

void write_vtu(const Ranks& ranks, const std::filesystem::path& path, std::vector<SampledGrid> grids) {
  PendingFile file(ranks, path);
  vtu::print(file, std::move(grids));
  file.commit();
}

/// Of a grid or a mesh.
template <class Contents>
void write_xdmf(const Ranks& ranks, const std::filesystem::path& path, Contents&& contents) {
  PendingFile file(ranks, path);
  // Not u.h5, which may well be the name of a checkpoint.
  PendingFile arrays = file.companion(".h5");
  const xdmf::Description stored =
      xdmf::store(arrays, arrays.path().filename().string(), std::forward<Contents>(contents));
  if (ranks.rank() == 0)
    file.write(0, concat(xml::declaration, xdmf::head, "<Grid Name=\"mesh\" GridType=\"Uniform\">\n",
                         stored.mesh, "\n", stored.data, "\n</Grid>\n", xdmf::tail));
  file.close();
  arrays.commit();
  file.commit();
}

/// Collective. The tags that one number for each cell, of which 0 is none, cannot stand for.
std::vector<std::string> beyond_one_number(const Mesh& mesh) {
  std::vector<std::string> lost;
  std::vector<bool> numbered(mesh.num_cells());
  for (const auto& [tag, cells] : mesh.tag_sets(mesh.tdim()).sets()) {
    const bool overlaps = std::ranges::any_of(cells, [&](Index cell) { return numbered[cell]; });
    for (const Index cell : cells) numbered[cell] = true;
    if (std::holds_alternative<std::string>(tag) || tag == Tag(0) || mesh.ranks().any(overlaps) ||
        !mesh.ranks().any(!cells.empty()))
      lost.push_back("cell tag " + describe(tag));
  }
  for (const auto& [name, numbers] : mesh.tag_sets(mesh.tdim()).numbers_of_names())
    lost.push_back("cell tag " + describe(name));
  for (const Tag& tag : mesh.facet_tags()) lost.push_back("facet tag " + describe(tag));
  return lost;
}

}  // namespace

void write(const std::filesystem::path& path, std::span<const Function> functions) {
  const Activity timed("write");
  require_format(path);
  if (functions.empty())
    throw Error("cannot write ", path.string(), ": give a mesh or at least one function");
  const Ranks ranks = functions[0].space().mesh().ranks();
  std::vector<SampledGrid> grids = sample(functions);
  if (path.extension() != ".xdmf") return write_vtu(ranks, path, std::move(grids));
  xdmf::require_one(path, grids);
  write_xdmf(ranks, path, std::move(grids[0]));
}

void write(const std::filesystem::path& path, const Mesh& mesh, const Warn& warn) {
  const Activity timed("write");
  require_format(path);
  if (mesh.is_periodic() && mesh.ranks().rank() == 0)
    warn(concat(path.string(),
                ": this format cannot hold a periodic mesh's seams. Call `periodic` on the mesh ",
                "that is read back, or keep it with `save`."));
  if (path.extension() == ".xdmf") return write_xdmf(mesh.ranks(), path, mesh);
  std::vector<SampledGrid> grids;
  grids.push_back(sample(mesh));
  write_vtu(mesh.ranks(), path, std::move(grids));
  if (const std::vector<std::string> lost = beyond_one_number(mesh);
      !lost.empty() && mesh.ranks().rank() == 0)
    warn(concat(path.string(), ": a .vtu file holds only each cell's lowest numbered tag, so it lacks ",
                join(lost), ". Write an .xdmf file to keep all tags and names."));
}

}  // namespace weakform
