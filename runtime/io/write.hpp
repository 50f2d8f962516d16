// Files for ParaView. Each is written whole and then renamed, so a failure leaves an earlier file as it was.
#pragma once

#include <filesystem>

#include <weakform/core/warn.hpp>
#include <weakform/runtime/space/function.hpp>

namespace weakform {

/// Writes functions on one mesh to a .vtu or .xdmf file, each under its name. Collective.
void write(const std::filesystem::path& path, std::span<const Function> functions);

template <std::same_as<Function>... More>
void write(const std::filesystem::path& path, const Function& first, const More&... more) {
  write(path, std::array{first, more...});
}

/// Writes the mesh. XDMF keeps all its tags and names. A .vtu file has only one number for each cell, and
/// `warn` is told what that leaves out.
void write(const std::filesystem::path& path, const Mesh& mesh, const Warn& warn = print_warning);

}  // namespace weakform
