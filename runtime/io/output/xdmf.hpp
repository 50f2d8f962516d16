// XDMF: a grid's arrays in an HDF5 file, and XML that says what they are.
#pragma once

#include <weakform/runtime/io/output/tag_tables.hpp>
#include <weakform/runtime/io/pending_file.hpp>

namespace weakform::xdmf {

/// What stands around the grids of a file.
inline constexpr std::string_view head = "<Xdmf Version=\"3.0\">\n<Domain>\n", tail = "</Domain>\n</Xdmf>\n";

/// The elements within a <Grid>, with no line breaks.
struct Description {
  std::string mesh;
  std::string data;
};

/// Collective. Writes the arrays to `file`, which the XML is to know as `reference`. Without `with_mesh`, the
/// points and cells are left out. XDMF has no cells above degree 2, so those are subdivided.
Description store(PendingFile& file, const std::string& reference, SampledGrid grid, bool with_mesh = true);

/// The same for a mesh, with all its tags.
Description store(PendingFile& file, const std::string& reference, const Mesh& mesh);

/// Refuses a file that this build cannot write, or whose arrays could not be referred to.
void require_writable(const std::filesystem::path& path);
/// Refuses several, since few readers of XDMF take them.
void require_one(const std::filesystem::path& path, std::span<const SampledGrid> grids);

}  // namespace weakform::xdmf
