// The first bytes of a checkpoint, which HDF5 leaves alone: what the file is, its size, and a checksum of all
// its other bytes. So a damaged file is known before the library sees it. docs/checkpoints.md has the layout.
#pragma once

#include <weakform/runtime/io/hdf5_writer.hpp>

namespace weakform {

/// The newest. A file has the oldest version that can hold it.
inline constexpr std::uint32_t checkpoint_version = 2;
inline constexpr std::int64_t seal_room = 512;

/// Collective. The tables are summed as they are in memory, so what goes wrong on their way out shows too.
void seal(PendingFile& file, std::span<const hdf5::Writer::Piece> pieces, std::uint32_t version);

/// Collective. Refuses a file that is no checkpoint, a newer one or a damaged one. Each rank reads a share.
void check_seal(const Ranks& ranks, const std::filesystem::path& path);

}  // namespace weakform
