#include <weakform/runtime/assembly/located_points.hpp>

#include <unordered_map>

#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/mesh/topology.hpp>

namespace weakform {
namespace {

template <class T>
std::vector<std::vector<T>> from_all_ranks(const Ranks& ranks, const std::vector<T>& own) {
  return ranks.deliver(std::vector(ranks.size(), own));
}

std::vector<Probe> union_of(const Mesh& mesh, std::span<const double> points) {
  std::vector<ReferencePoint> own, all;
  for (const Probe& probe : probes_at(mesh, points)) own.push_back(probe.x);
  std::ranges::sort(own);
  for (const std::vector<ReferencePoint>& listed : from_all_ranks(mesh.ranks(), own)) {
    std::vector<ReferencePoint> more;
    std::ranges::set_union(all, listed, std::back_inserter(more));
    all = std::move(more);
  }
  std::vector<Probe> probes;
  for (const ReferencePoint& x : all) probes.push_back({{x}});
  return probes;
}

}  // namespace

/// Each in its cell with the lowest input number. A rank has all the cells around a vertex that can concern
/// it.
std::vector<Location> vertices_of(const Mesh& mesh) {
  const ReferenceCell& reference = reference_cell(mesh.cell());
  const Entities& vertices = mesh.entities(0);
  const auto of_cell = vertices.of_cell.read();
  const auto input = mesh.input_cell_index();
  const std::size_t corners = reference.vertices.size();
  std::vector<Offset> first(vertices.count, -1);
  for (std::size_t slot = 0; slot < of_cell.size(); ++slot)
    if (Offset& known = first[of_cell[slot]]; known < 0 || input[slot / corners] < input[known / corners])
      known = static_cast<Offset>(slot);
  std::vector<double> chosen(of_cell.size());
  for (const Offset slot : first) chosen[slot] = 1;
  mesh.cell_halo().update(chosen, static_cast<int>(corners));
  std::vector<Location> found;
  for (std::size_t slot = 0; slot < chosen.size(); ++slot)
    if (chosen[slot] != 0)
      found.push_back({static_cast<Index>(slot / corners), reference.vertices[slot % corners]});
  return found;
}

std::vector<Location> locate_for_all(const Mesh& mesh, std::span<const double> points) {
  const std::vector<Probe> probes = union_of(mesh, points);
  struct Offer {
    std::size_t probe;
    Location location;
  };
  std::vector<Offer> own;
  for (std::size_t i = 0; const Location& location : locate(mesh, probes)) {
    if (location.cell >= 0) own.push_back({i, location});
    ++i;
  }
  std::vector<Location> best(probes.size());
  for (const std::vector<Offer>& offers : from_all_ranks(mesh.ranks(), own))
    for (const auto& [probe, location] : offers)
      if (best[probe].cell < 0 || location.claim.beats(best[probe].claim)) best[probe] = location;

  std::unordered_map<std::int64_t, Index> cell_of;
  for (std::size_t i = 0; i < best.size(); ++i) {
    if (best[i].cell < 0)
      throw MeshError("the point (", join(std::span(probes[i].x).first(mesh.gdim())),
                      ") of dP is outside the mesh.");
    cell_of[best[i].claim.input_cell] = -1;
  }
  for (Index cell = 0; const std::int64_t number : mesh.input_cell_index()) {
    if (const auto wanted = cell_of.find(number); wanted != cell_of.end()) wanted->second = cell;
    ++cell;
  }
  for (Location& location : best) location.cell = cell_of.at(location.claim.input_cell);
  std::erase_if(best, [](const Location& location) { return location.cell < 0; });
  std::ranges::stable_sort(best, {}, &Location::cell);
  return best;
}

}  // namespace weakform
