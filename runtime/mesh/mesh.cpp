#include <weakform/runtime/mesh/mesh.hpp>

#include <mutex>
#include <optional>
#include <ranges>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/comm/compact.hpp>
#include <weakform/runtime/mesh/distribute.hpp>
#include <weakform/runtime/mesh/numbering.hpp>
#include <weakform/runtime/mesh/offspring.hpp>
#include <weakform/runtime/mesh/ordering.hpp>
#include <weakform/runtime/mesh/selection.hpp>
#include <weakform/runtime/mesh/tags.hpp>
#include <weakform/runtime/mesh/tangling.hpp>
#include <weakform/runtime/mesh/topology.hpp>
#include <weakform/runtime/mesh/validation.hpp>
#include <weakform/runtime/mesh/vertex_order.hpp>

namespace weakform {
namespace {

/// Puts row `order[i]` in place i.
template <class Rows>
void reorder(Rows&& rows, std::span<const Index> order, Offset width = 1) {
  const Unset<std::ranges::range_value_t<Rows>> before(rows.begin(), rows.end());
  for_each_index(std::ssize(order), [&](Offset i) {
    for (Offset k = 0; k < width; ++k) rows[i * width + k] = before[order[i] * width + k];
  });
}

constexpr std::string_view predicate_missed =
    "none has all its vertices where the predicate holds. Compare coordinates with a tolerance";
constexpr std::string_view none_listed = "the list is empty";

void mark(const Mesh& mesh, int dimension, const Tag& tag, std::vector<Index> entities, bool allow_empty,
          std::string_view cause) {
  if (!allow_empty && !mesh.ranks().any(!entities.empty()))
    throw MeshError("the tag ", describe(tag), " would mark no ", dimension == mesh.tdim() ? "cell" : "facet",
                    ", because ", cause, ". If that may be so, pass allow_empty=True.");
  const Tag set = mesh.tag_sets(dimension).add(tag, std::move(entities));
  if (mesh.parent()) ++mesh.root().lineage().marks_below;
  for (const Mesh::Weak& weak : mesh.lineage().submeshes)
    if (auto submesh = weak.lock()) inherit_tag(mesh, dimension, set, numbers_in_submesh(*submesh), *submesh);
}

/// The same cells with one node for all that a seam joins, given each node's place in the piece.
Unset<Index> joined_across_seams(std::span<const Index> rows, std::span<const std::int64_t> places,
                                 const MeshPiece& piece) {
  Unset<std::int64_t> lowest(places.size());
  std::ranges::transform(places, lowest.begin(), [&](std::int64_t place) {
    return piece.seams->lowest_joined(piece.node_numbers[place]);
  });
  const Unset<Index> nodes = compact(lowest).places;
  Unset<Index> joined(rows.size());
  std::ranges::transform(rows, joined.begin(), [&](Index node) { return nodes[node]; });
  return joined;
}

}  // namespace

struct Mesh::State {
  State(Cell cell, int degree, int gdim)
      : cell(cell),
        degree(degree),
        gdim(gdim),
        width(num_lagrange_nodes(cell, degree)),
        geometry(Element::geometry(cell, degree, gdim)),
        vertex_orders(*geometry.fields()[0].basis) {}

  /// Stores the arrays of one process, renumbered.
  void take(const MeshArrays& input, Ordering ordering);
  /// Collective. The same for a rank's share, with the ghosts last.
  void take(const MeshPiece& share, Ordering ordering);

  /// Returns the input's cells, each with its nodes in their stored order and still with their input numbers.
  /// They are sorted by those numbers, or by the `keys` of those.
  template <class Number>
  Unset<Index> sort_vertices(std::span<const Number> input_cells, std::span<const std::int64_t> keys = {});
  /// Takes the nodes that `rows` use, and gives them their new numbers there.
  void take_nodes(std::span<const double> input_points, std::span<Index> rows, std::span<const Index> used,
                  Ordering ordering);
  /// Refuses a cell that is listed twice, by its `input_number`.
  [[nodiscard]] Unset<Index> order_of_cells(std::span<const Index> rows, Ordering ordering,
                                            const std::function<std::int64_t(Index)>& input_number) const;
  void take_cells(std::span<const Index> rows, std::span<const Index> order);

  Cell cell;
  int degree;
  int gdim;
  int width;
  Element geometry;
  Array<double> points;
  Array<Index> cells;
  Restriction nodes{};

  Ranks ranks;
  CellLayers layers{};
  std::shared_ptr<const Halo> node_halo;
  std::optional<Halo> cell_halo;

  std::int64_t num_input_nodes = 0;
  Unset<std::int64_t> input_node_index;
  Unset<std::int64_t> input_cell_index;
  /// Only if it is periodic.
  Unset<std::int64_t> vertex_numbers;
  Lineage lineage;
  VertexOrders vertex_orders;
  Unset<VertexOrders::Code> vertex_order_of_cell;
  std::map<std::string, InputData> input_data;

  TagSets cell_tags{"cell"};
  TagSets facet_tags{"facet"};

  /// Guards what is made on demand, each of which may ask for others.
  std::recursive_mutex on_demand;
  std::array<std::optional<Entities>, 4> entities;
  std::optional<Array<Facet>> facets;
  Source source;
};

void Mesh::State::take(const MeshArrays& input, Ordering ordering) {
  check_arrays(input);
  num_input_nodes = input.num_points();
  Unset<Index> rows = sort_vertices(input.cells);
  take_nodes(input.points, rows, nodes_in_use(rows, num_input_nodes), ordering);
  take_cells(rows, order_of_cells(rows, ordering, std::identity{}));
}

void Mesh::State::take(const MeshPiece& share, Ordering ordering) {
  num_input_nodes = share.num_input_nodes;
  const auto num_nodes = static_cast<Index>(share.node_numbers.size());
  lineage.seams = share.seams;
  const auto number_vertices = [&](std::span<const std::int64_t> inputs) {
    vertex_numbers.resize(share.seams ? inputs.size() : 0);
    for_each_index(std::ssize(vertex_numbers),
                   [&](Offset node) { vertex_numbers[node] = share.seams->number_of(inputs[node]); });
  };
  Unset<Index> order;
  ranks.together([&] {
    if (share.cells.empty()) return;
    const Unset<Index> all = indices_where(num_nodes, [](Index) { return true; });
    check_points(share.points, gdim, all, [&](Index node) { return share.node_numbers[node]; });
    number_vertices(share.node_numbers);
    Unset<Index> rows = sort_vertices<Index>(share.cells, vertex_numbers);
    take_nodes(share.points, rows, all, ordering);
    order = order_of_cells(rows, ordering, [&](Index c) { return share.cell_numbers[c]; });
    const Unset<Index> joined =
        share.seams ? joined_across_seams(rows, input_node_index, share) : Unset<Index>();
    layers = sort_into_layers(order, {share.seams ? joined : rows, width, cell}, num_nodes, share.ghosts,
                              ranks.rank());
    take_cells(rows, order);
  });
  for_each_index(std::ssize(order), [&](Offset c) { input_cell_index[c] = share.cell_numbers[order[c]]; });
  for (std::int64_t& number : input_node_index) number = share.node_numbers[number];
  cell_halo = halo_of_cells(ranks, order, share.ghosts);

  const SharedNumbering shared = share_numbers(*cell_halo, cells.modify(), width, num_nodes);
  node_halo = shared.halo;
  reorder(points.modify(), shared.order, gdim);
  reorder(input_node_index, shared.order);
  number_vertices(input_node_index);
  nodes = {width, gdim, {node_halo->owned(), num_nodes - node_halo->owned()}, cells};
}

template <class Number>
Unset<Index> Mesh::State::sort_vertices(std::span<const Number> input_cells,
                                        std::span<const std::int64_t> keys) {
  Unset<Index> rows(input_cells.size());
  vertex_order_of_cell.resize(input_cells.size() / width);
  for_each_index(std::ssize(vertex_order_of_cell), [&](Offset c) {
    const auto nodes = input_cells.subspan(c * width, width);
    const auto key_of = [&](Number node) { return keys[node]; };
    vertex_order_of_cell[c] = keys.empty() ? vertex_orders.code_of(nodes)
                                           : vertex_orders.code_of(nodes | std::views::transform(key_of));
    const auto places = vertex_orders.places(vertex_order_of_cell[c]);
    for (int k = 0; k < width; ++k) rows[c * width + places[k]] = static_cast<Index>(nodes[k]);
  });
  return rows;
}

void Mesh::State::take_nodes(std::span<const double> input_points, std::span<Index> rows,
                             std::span<const Index> used, Ordering ordering) {
  const Unset<Index> order = order_nodes(ordering, {rows, width, cell}, used, input_points, gdim);
  input_node_index.resize(order.size());
  points = Array<double>(order.size() * gdim);
  const std::span<double> x = points.overwrite();
  Unset<Index> node_of_input(input_points.size() / gdim);
  for_each_index(std::ssize(order), [&](Offset node) {
    input_node_index[node] = order[node];
    node_of_input[order[node]] = static_cast<Index>(node);
    for (int axis = 0; axis < gdim; ++axis)
      x[node * gdim + axis] = input_points[Offset{order[node]} * gdim + axis];
  });
  for_each_index(std::ssize(rows), [&](Offset i) { rows[i] = node_of_input[rows[i]]; });
}

Unset<Index> Mesh::State::order_of_cells(std::span<const Index> rows, Ordering ordering,
                                         const std::function<std::int64_t(Index)>& input_number) const {
  CellOrder sorted = order_cells({rows, width, cell}, static_cast<Index>(input_node_index.size()));
  if (!sorted.repeats.empty()) {
    const Index second = sorted.repeats[0];
    const auto [low, high] =
        std::minmax({input_number(sorted.cells[second - 1]), input_number(sorted.cells[second])});
    throw MeshError("cells ", low, " and ", high, " have the same vertices; list each cell once");
  }
  if (ordering == Ordering::input) std::iota(sorted.cells.begin(), sorted.cells.end(), 0);
  return std::move(sorted.cells);
}

void Mesh::State::take_cells(std::span<const Index> rows, std::span<const Index> order) {
  input_cell_index.resize(order.size());
  const auto vertex_order_of_input_cell = vertex_order_of_cell;
  cells = Array<Index>(rows.size());
  const std::span<Index> ordered = cells.overwrite();
  for_each_index(std::ssize(order), [&](Offset c) {
    __builtin_prefetch(&rows[Offset{order[std::min<Offset>(c + 16, std::ssize(order) - 1)]} * width]);
    const Offset input = input_cell_index[c] = order[c];
    vertex_order_of_cell[c] = vertex_order_of_input_cell[input];
    for (int k = 0; k < width; ++k) ordered[c * width + k] = rows[input * width + k];
  });
}

Mesh::Mesh(std::span<const double> points, int gdim, std::span<const std::int64_t> cells, int nodes_per_cell,
           Cell cell, Ordering ordering) {
  const MeshArrays input{cell, nodes_per_cell, gdim, points, cells};
  if (const Ranks job = Ranks::current(); job.distributed()) {
    *this = distribute(job, input, ordering);
    return;
  }
  const Activity timed("build mesh");
  const int degree = geometry_degree(cell, nodes_per_cell);
  check_dimensions(gdim, cell);
  state_ = std::make_shared<State>(cell, degree, gdim);
  state_->take(input, ordering);
  state_->layers = {num_cells(), num_cells(), num_cells()};
  state_->node_halo = std::make_shared<const Halo>(ranks(), num_nodes());
  state_->cell_halo.emplace(ranks(), num_cells());
  state_->nodes = {nodes_per_cell, gdim, {num_nodes(), 0}, state_->cells};
  check_cells(*this, state_->points.read());
}

Mesh::Mesh(const Ranks& ranks, const MeshPiece& share, Ordering ordering) {
  check_dimensions(share.gdim, share.cell);
  state_ = std::make_shared<State>(share.cell, geometry_degree(share.cell, share.nodes_per_cell), share.gdim);
  state_->ranks = ranks;
  state_->take(share, ordering);
  ranks.together([&] { check_cells(*this, state_->points.read()); });
}

Cell Mesh::cell() const { return state_->cell; }
int Mesh::gdim() const { return state_->gdim; }
int Mesh::degree() const { return state_->degree; }
const Element& Mesh::geometry() const { return state_->geometry; }
int Mesh::nodes_per_cell() const { return state_->width; }
Index Mesh::num_nodes() const { return static_cast<Index>(state_->input_node_index.size()); }
Index Mesh::num_cells() const { return static_cast<Index>(state_->input_cell_index.size()); }
const Array<double>& Mesh::points() const { return state_->points; }
const Array<Index>& Mesh::cells() const { return state_->cells; }
std::span<const std::int64_t> Mesh::input_node_index() const { return state_->input_node_index; }
std::span<const std::int64_t> Mesh::input_cell_index() const { return state_->input_cell_index; }
std::span<const std::int64_t> Mesh::vertex_numbers() const {
  return is_periodic() ? state_->vertex_numbers : state_->input_node_index;
}
bool Mesh::is_periodic() const { return state_->lineage.seams != nullptr; }
Lineage& Mesh::lineage() const { return state_->lineage; }
const Mesh* Mesh::parent() const { return lineage().parent ? &*lineage().parent : nullptr; }
std::int64_t Mesh::num_input_nodes() const { return state_->num_input_nodes; }
std::int64_t Mesh::num_input_cells() const { return cell_halo().total(); }
const Restriction& Mesh::nodes() const { return state_->nodes; }
const Source& Mesh::source() const { return state_->source; }
const Ranks& Mesh::ranks() const { return state_->ranks; }
const CellLayers& Mesh::layers() const { return state_->layers; }
const std::shared_ptr<const Halo>& Mesh::node_halo() const { return state_->node_halo; }
const Halo& Mesh::cell_halo() const { return *state_->cell_halo; }
TagSets& Mesh::tag_sets(int dimension) const {
  return dimension == tdim() ? state_->cell_tags : state_->facet_tags;
}
const std::map<std::string, InputData>& Mesh::input_data() const { return state_->input_data; }
void Mesh::attach(const std::string& name, InputData data) { state_->input_data[name] = std::move(data); }

std::span<const int> Mesh::input_node_order(Index cell) const {
  return state_->vertex_orders.places(state_->vertex_order_of_cell[cell]);
}

void Mesh::move(const PointFunction& map) {
  if (parent())
    throw MeshError("a submesh cannot move alone. Move the mesh that it was taken from, and it follows.");
  const std::vector<double> before = coordinates_by_axis(*this);
  std::vector<double> after(before.size());
  map({before, gdim()}, after);

  Array<double> candidate(after.size());
  const std::span<double> moved = candidate.overwrite();
  for_each_index(num_nodes(), [&, gdim = gdim(), count = Offset{num_nodes()}](Offset node) {
    for (int axis = 0; axis < gdim; ++axis) moved[node * gdim + axis] = after[axis * count + node];
  });
  // A map that draws random numbers moves a node differently on each rank.
  node_halo()->update(moved, gdim());
  try {
    ranks().together([&] {
      check_points(moved, gdim(), indices_where(num_nodes(), [](Index) { return true; }),
                   [&](Index node) { return state_->input_node_index[node]; });
      check_cells(*this, moved);
      check_not_tangled(*this, moved);
      check_seams(*this, moved);
    });
  } catch (const MeshError& error) {
    throw MeshError("the mesh was not moved, since afterwards ", error.what());
  }
  state_->points.copy(candidate);
  move_submeshes();
}

void Mesh::move_submeshes() {
  for (const Weak& weak : lineage().submeshes)
    if (auto submesh = weak.lock()) {
      const Unset<double> points = points_of(*this, submesh->input_node_index());
      submesh->state_->points.copy(Array<double>(std::span(points)));
      submesh->move_submeshes();
    }
}

Mesh::Weak::Weak(const Mesh& mesh) : state_(mesh.state_) { mesh.ranks().keep(mesh.state_); }

std::optional<Mesh> Mesh::Weak::lock() const {
  auto state = state_.lock();
  return state ? std::optional(Mesh(std::move(state))) : std::nullopt;
}

const Entities& Mesh::entities(int dimension) const {
  if (dimension < 0 || dimension > tdim())
    throw MeshError("a ", name_of(cell()), " mesh has no entities of dimension ", dimension);
  const std::scoped_lock lock(state_->on_demand);
  auto& entities = state_->entities[dimension];
  if (!entities) entities = number_entities(*this, dimension);
  return *entities;
}

std::span<const Facet> Mesh::facets() const {
  const std::scoped_lock lock(state_->on_demand);
  auto& facets = state_->facets;
  if (!facets) facets = connect_facets(*this);
  return facets->read();
}

void Mesh::mark_cells(const Tag& tag, const PointPredicate& where, bool allow_empty) {
  mark(*this, tdim(), tag, entities_where(*this, tdim(), where), allow_empty, predicate_missed);
}

void Mesh::mark_facets(const Tag& tag, const PointPredicate& where, bool allow_empty) {
  mark(*this, tdim() - 1, tag, entities_where(*this, tdim() - 1, where), allow_empty, predicate_missed);
}

void Mesh::mark_cells(const Tag& tag, std::span<const std::int64_t> input_cells, bool allow_empty) {
  mark(*this, tdim(), tag, cells_numbered(*this, input_cells), allow_empty, none_listed);
}

void Mesh::mark_facets(const Tag& tag, std::span<const std::int64_t> input_vertices, bool allow_empty) {
  mark(*this, tdim() - 1, tag, facets_listed(*this, input_vertices, tag), allow_empty, none_listed);
}

void Mesh::name_cell_tag(int number, const std::string& name) { state_->cell_tags.name(number, name); }
void Mesh::name_facet_tag(int number, const std::string& name) { state_->facet_tags.name(number, name); }
std::vector<Tag> Mesh::cell_tags() const { return state_->cell_tags.known(); }
std::vector<Tag> Mesh::facet_tags() const { return state_->facet_tags.known(); }
std::vector<Index> Mesh::tagged_cells(std::span<const Tag> tags) const {
  return state_->cell_tags.united(tags);
}
std::vector<Index> Mesh::tagged_facets(std::span<const Tag> tags) const {
  std::vector<Tag> marked(tags.begin(), tags.end());
  if (std::erase(marked, Tag("on_boundary")) == 0) return state_->facet_tags.united(tags);
  const auto sides = facets();
  const auto exterior =
      indices_where(static_cast<Index>(sides.size()), [&](Index f) { return sides[f].exterior(); });
  std::vector<Index> all;
  std::ranges::set_union(state_->facet_tags.united(marked), exterior, std::back_inserter(all));
  return all;
}
std::uint64_t Mesh::tags_version() const {
  return state_->cell_tags.version() + state_->facet_tags.version() +
         (parent() ? root().tags_version() : lineage().marks_below);
}

}  // namespace weakform
