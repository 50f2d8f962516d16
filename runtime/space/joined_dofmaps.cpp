#include <weakform/runtime/space/joined_dofmaps.hpp>

#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform {
namespace {

Remote place_of(const Halo& halo, Index block) {
  return block < halo.owned() ? Remote{halo.ranks().rank(), block} : halo.ghosts()[block - halo.owned()];
}

/// A numbering in which a rank owns so many blocks, and holds those at `places` or else all.
class JoinedNumbering {
 public:
  JoinedNumbering(const Ranks& ranks, Index owned, std::vector<Remote> places, bool holds_all) {
    const std::vector<Index> counts = ranks.gather(owned);
    for (int rank = 0; holds_all && rank < ranks.size(); ++rank)
      for (Index block = 0; rank != ranks.rank() && block < counts[rank]; ++block)
        places.push_back({rank, block});
    std::erase_if(places, [&](const Remote& place) { return place.rank == ranks.rank(); });
    std::ranges::sort(places);
    places.erase(std::unique(places.begin(), places.end()), places.end());
    halo_ = std::make_shared<const Halo>(ranks, owned, std::move(places));
  }

  [[nodiscard]] Index local(const Remote& place) const {
    if (place.rank == halo_->ranks().rank()) return place.index;
    return halo_->owned() +
           static_cast<Index>(std::ranges::lower_bound(halo_->ghosts(), place) - halo_->ghosts().begin());
  }

  /// With a table of this width for so many cells, which is not set.
  [[nodiscard]] DofMap map(Offset cells, int width, int block_size, bool has_signs) const {
    const Ownership count{halo_->owned(), static_cast<Index>(halo_->ghosts().size())};
    return {{width, block_size, count, Array<Index>(cells * width),
             Array<signed char>(has_signs ? cells * width : 0)},
            halo_};
  }

 private:
  std::shared_ptr<const Halo> halo_;
};

}  // namespace

DofMap with_global_blocks(const Mesh& mesh, const Element& element, const DofMap& others) {
  const Ranks& ranks = mesh.ranks();
  const auto own_cells = mesh.input_cell_index().first(mesh.layers().owned);
  const bool is_owner = std::ranges::find(own_cells, 0) != own_cells.end();
  const Remote first =
      std::ranges::max(ranks.gather(is_owner ? Remote{ranks.rank(), others.count.owned} : Remote()));

  // For each of a cell's blocks, its place among the others' or, as -1 and below, among the global ones.
  std::vector<int> sources;
  std::vector<Remote> places;
  for (int next = 0; const Field& field : element.fields())
    for (int k = 0; k < field.num_dofs() / others.block_size; ++k) {
      sources.push_back(field.basis->global ? -1 - static_cast<int>(places.size()) : next++);
      if (field.basis->global)
        places.push_back({first.rank, first.index + static_cast<Index>(places.size())});
    }
  const auto count = static_cast<Index>(places.size());
  std::ranges::copy(others.halo->ghosts(), std::back_inserter(places));
  const JoinedNumbering numbering(ranks, others.count.owned + (is_owner ? count : 0), places, is_owner);

  const auto width = static_cast<int>(sources.size());
  DofMap map = numbering.map(mesh.num_cells(), width, others.block_size, element.needs_signs(mesh.gdim()));
  for (const Remote& place : std::span(places).first(count))
    map.global_blocks.push_back(numbering.local(place));
  const auto old_blocks = others.blocks.read();
  const auto old_signs = others.signs.read();
  const auto blocks = map.blocks.overwrite();
  const auto signs = map.signs.overwrite();
  for_each_index(std::ssize(blocks), [&](Offset entry) {
    const int source = sources[entry % width];
    const Offset old = entry / width * others.width + source;
    blocks[entry] = source < 0 ? map.global_blocks[-1 - source]
                               : numbering.local(place_of(*others.halo, old_blocks[old]));
    if (!signs.empty()) signs[entry] = source < 0 ? static_cast<signed char>(1) : old_signs[old];
  });
  return map;
}

std::vector<DofMap> side_by_side(std::span<const DofMap* const> parts, int block_size) {
  const Ranks& ranks = parts[0]->halo->ranks();
  // Where each part's blocks start on each rank.
  std::vector<std::vector<Index>> starts;
  Index owned = 0;
  for (const DofMap* part : parts) {
    starts.push_back(ranks.gather(owned));
    owned += part->owned_size() / block_size;
  }
  const auto split = [&](std::size_t p) { return parts[p]->block_size / block_size; };
  const auto place_in_whole = [&](std::size_t p, Offset piece) {
    const auto [rank, index] = place_of(*parts[p]->halo, static_cast<Index>(piece / split(p)));
    return Remote{rank, starts[p][rank] + index * split(p) + static_cast<Index>(piece % split(p))};
  };
  std::vector<Remote> ghosts;
  bool owns_global = false;
  for (std::size_t p = 0; p < parts.size(); ++p) {
    for (Offset piece = parts[p]->owned_size() / block_size; piece < parts[p]->size() / block_size; ++piece)
      ghosts.push_back(place_in_whole(p, piece));
    owns_global |= !parts[p]->global_blocks.empty() && parts[p]->global_blocks[0] < parts[p]->count.owned;
  }
  const JoinedNumbering numbering(ranks, owned, std::move(ghosts), owns_global);

  std::vector<DofMap> maps{numbering.map(0, 0, block_size, false)};
  for (std::size_t p = 0; p < parts.size(); ++p) {
    const auto old_blocks = parts[p]->blocks.read();
    const auto old_signs = parts[p]->signs.read();
    const Offset pieces = split(p);
    DofMap map = numbering.map(std::ssize(old_blocks) / parts[p]->width, parts[p]->width * split(p),
                               block_size, !old_signs.empty());
    const auto blocks = map.blocks.overwrite();
    const auto signs = map.signs.overwrite();
    for_each_index(std::ssize(blocks), [&](Offset entry) {
      blocks[entry] =
          numbering.local(place_in_whole(p, old_blocks[entry / pieces] * pieces + entry % pieces));
      if (!signs.empty()) signs[entry] = old_signs[entry / pieces];
    });
    for (const Index block : parts[p]->global_blocks)
      for (Offset k = 0; k < pieces; ++k)
        maps[0].global_blocks.push_back(numbering.local(place_in_whole(p, block * pieces + k)));
    maps.push_back(std::move(map));
  }
  return maps;
}

}  // namespace weakform
