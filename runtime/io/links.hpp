// Writing to a name that is a symbolic link.
#pragma once

#include <filesystem>

namespace weakform {

/// Where the links that `path` may be lead. Nothing need be there yet.
std::filesystem::path behind_links(const std::filesystem::path& path);

/// A file refers to its `companion` by name, and readers look for that beside the path that they were given.
/// So if `path` is a link into another folder, this makes one beside it to the companion.
void link_companion(const std::filesystem::path& path, const std::filesystem::path& companion);

}  // namespace weakform
