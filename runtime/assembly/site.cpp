#include <weakform/runtime/assembly/site.hpp>

#include <weakform/core/error.hpp>
#include <weakform/runtime/assembly/located_points.hpp>
#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/mesh/groups.hpp>
#include <weakform/runtime/mesh/lineage.hpp>

namespace weakform {
namespace {

/// Tells which candidates a site takes.
class ItemFilter {
 public:
  ItemFilter(const Site& site, std::span<const Tag> tags, const ItemList& candidates)
      : site_(site),
        per_item_(candidates.cells_per_item),
        cells_(candidates.cells.read()),
        sides_(candidates.sides.read()),
        in_measure_(site.over, site.cells) {
    for (const Mesh& mesh : site.meshes) in_meshes_.emplace_back(mesh, site.cells);
    if (tags.empty()) return;
    const bool of_cells = site.measured == Entity::cell;
    const Entities& entities = site.over.entities(site.over.tdim() - (of_cells ? 0 : 1));
    tagged_.emplace(entities.count);
    for (const Index entity : of_cells ? site.over.tagged_cells(tags) : site.over.tagged_facets(tags))
      (*tagged_)[entity] = true;
    entity_of_ = entities.of_cell.read();
    per_cell_ = of_cells ? 1 : std::ssize(reference_cell(site.over.cell()).facets());
  }

  [[nodiscard]] bool is_among(Index item, const std::vector<Presence>& list) const {
    return has_tag(item) && std::ranges::count(list, presence_of(item)) > 0;
  }

 private:
  [[nodiscard]] Index cell(Offset item, int side) const {
    return cells_.empty() ? static_cast<Index>(item) : cells_[item * per_item_ + side];
  }
  [[nodiscard]] int facet(Index item, int side) const {
    return sides_.empty() ? 0 : sides_[item].facet[side];
  }

  [[nodiscard]] bool has_tag(Index item) const {
    for (int side = 0; tagged_ && side < per_item_; ++side) {
      const Index own = in_measure_(cell(item, side), facet(item, side));
      if (own >= 0) return (*tagged_)[entity_of_[own * per_cell_ + (per_cell_ > 1 ? facet(item, side) : 0)]];
    }
    return !tagged_;
  }

  [[nodiscard]] Presence presence_of(Index item) const {
    Presence presence = 0;
    for (std::size_t m = 0; m < in_meshes_.size(); ++m)
      for (int side = 0; side < per_item_; ++side)
        if (in_meshes_[m](cell(item, side), facet(item, side)) >= 0)
          presence |= (site_.meshes[m].tdim() < site_.cells.tdim() ? 3U : 1U << side) << 2 * m;
    return presence;
  }

  const Site& site_;
  int per_item_;
  std::span<const Index> cells_;
  std::span<const kernel::Sides> sides_;
  CellsIn in_measure_;
  std::vector<CellsIn> in_meshes_;
  std::optional<std::vector<bool>> tagged_;
  std::span<const Index> entity_of_;
  Offset per_cell_ = 1;
};

Unset<Index> chosen_among(const ItemList& candidates, const Site& site, std::span<const Tag> tags) {
  const ItemFilter filter(site, tags, candidates);
  const auto count = static_cast<Index>(candidates.count);
  if (!site.ambiguous.empty() && site.cells.ranks().any(first_where(count, [&](Offset i) {
                                                          return filter.is_among(static_cast<Index>(i),
                                                                                 site.ambiguous);
                                                        }) < count))
    throw MeshError(
        "an integral covers facets on which one of its functions, or its normal, has two values, and does "
        "not say which it means. ",
        "Integrate over dS of the parent mesh, and choose a side with (\"+\") or (\"-\"), or use jump or "
        "avg.");
  return indices_where(count, [&](Index i) { return filter.is_among(i, site.accepted); });
}

SiteItems visiting(ItemList in_mesh, const Site& site) {
  ItemList own{in_mesh.count, site.only_side ? 1 : in_mesh.cells_per_item, Array<Index>(), in_mesh.sides};
  if (own.cells_per_item == 2) {
    own.cells = Array<Index>(2 * own.count);
    const auto cells = own.cells.overwrite();
    std::iota(cells.begin(), cells.end(), 0);
  } else if (site.only_side) {
    own.sides = Array<kernel::Sides>(own.count);
    std::ranges::transform(in_mesh.sides.read(), own.sides.overwrite().begin(), [&](kernel::Sides sides) {
      return kernel::Sides{{sides.facet[*site.only_side], 0}, 0};
    });
  }
  return {{own}, std::move(in_mesh)};
}

SiteItems items_at_points(const Site& site, std::span<const Tag> tags, Layer layer) {
  const auto located = site.source.derived<std::vector<Location>>(
      std::monostate(),
      [&] { return site.points ? locate_for_all(site.cells, *site.points) : vertices_of(site.cells); },
      {{}, site.cells.points().version()});
  const auto [begin, end] = cells_in(layer, site.cells.layers());
  std::vector<Index> cells;
  std::vector<ReferencePoint> places;
  for (const Location& location : *located)
    if (location.cell >= begin && location.cell < end) {
      cells.push_back(location.cell);
      places.push_back(location.point);
    }
  const ItemList candidates{std::ssize(cells), 1, Array<Index>(cells)};
  const Unset<Index> chosen = chosen_among(candidates, site, tags);
  std::vector<ReferencePoint> points;
  for (const Index i : chosen) points.push_back(places[i]);

  SiteItems items = visiting(candidates.select(chosen), site);
  const Tabulation weights =
      Element("DG", site.cells.cell(), site.point_degree.value()).fields()[0].basis->tabulate(points);
  items.weights = Array<double>(weights.values);
  items.by_item = {weights.functions, 1, {checked_index(std::ssize(weights.values), "weights of points"), 0}};
  return items;
}

}  // namespace

std::uint64_t version_of(const Site& site) {
  return site.over.tags_version() + (site.point_degree ? site.cells.points().version() : 0);
}

std::shared_ptr<const SiteItems> items_of(const Site& site, std::span<const Tag> tags, Layer layer) {
  // A program may name other points at each step, so what follows from them dies with the form.
  if (site.point_degree)
    return site.source.derived<SiteItems>(layer, [&] { return items_at_points(site, tags, layer); },
                                          {{}, version_of(site)});

  AlsoFrom also{{site.over.source()}, tags.empty() ? 0 : version_of(site)};
  for (const Mesh& mesh : site.meshes) also.others.push_back(mesh.source());
  const std::tuple key(site.measured, site.candidates, site.accepted, site.ambiguous, site.only_side, layer,
                       std::vector(tags.begin(), tags.end()));
  return site.cells.source().derived<SiteItems>(
      key,
      [&] {
        if (!tags.empty() && layer == Layer::interior)
          region_of(site.over, site.measured, tags);  // which checks them
        const auto all = region_of(site.cells, site.candidates, {}, layer);
        return visiting(all->items.select(chosen_among(all->items, site, tags)), site);
      },
      also);
}

}  // namespace weakform
