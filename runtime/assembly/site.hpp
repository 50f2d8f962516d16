// Integrals over points, and those that involve several meshes. Such a kernel visits a list of items as if
// each had cells of its own, and reads every operand through a table that is made for that list.
#pragma once

#include <weakform/core/site.hpp>
#include <weakform/runtime/assembly/region.hpp>

namespace weakform {

struct Site : SiteOn<Mesh> {
  Source source = {};
};

inline std::shared_ptr<const Site> make_site(SiteOn<Mesh> site) {
  return std::make_shared<const Site>(Site{std::move(site)});
}

struct SiteItems {
  /// As the kernel visits them.
  Region region;
  /// What they are in the site's mesh, with both sides of an interior facet.
  ItemList in_mesh;
  /// For points: the values of the site's basis at each, and the way to those.
  Array<double> weights = Array<double>();
  Restriction by_item = {};
};

/// Collective, and made once. A point outside the mesh and an ambiguous facet are MeshErrors.
std::shared_ptr<const SiteItems> items_of(const Site& site, std::span<const Tag> tags, Layer layer);

/// Changes when the items may have.
std::uint64_t version_of(const Site& site);

}  // namespace weakform
