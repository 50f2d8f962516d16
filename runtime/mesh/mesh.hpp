#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include <weakform/core/element.hpp>
#include <weakform/core/tag.hpp>
#include <weakform/runtime/mesh/restriction.hpp>

namespace weakform {

class Halo;
class Ranks;
class TagSets;
struct Lineage;
struct MeshPiece;

/// Coordinates beyond the mesh's dimension are zero.
using Translation = std::array<double, 3>;

/// Many points at once, as users' functions see them: coordinate `axis` of point i is x[axis][i].
struct Points {
  std::span<const double> coordinates;
  int gdim;

  [[nodiscard]] std::size_t size() const { return coordinates.size() / gdim; }
  std::span<const double> operator[](int axis) const { return coordinates.subspan(axis * size(), size()); }
};

/// Sets chosen[i] for the points that it accepts.
using PointPredicate = std::function<void(const Points& x, std::span<std::uint8_t> chosen)>;
/// Sets component c at point i in values[c * x.size() + i].
using PointFunction = std::function<void(const Points& x, std::span<double> values)>;

/// Where each layer of a process's cells ends. On one process, all cells are interior.
struct CellLayers {
  /// Its own cells, of which it also owns all the dofs.
  Index interior;
  /// Then its other own cells.
  Index owned;
  /// Then the ghosts that may add to its rows. The rest are only read.
  Index assembled;
};

/// The vertices, edges or faces of the cells that a process holds.
struct Entities {
  Index count;
  /// Those of each cell, in the reference cell's order.
  Array<Index> of_cell;
};

/// A facet as one of its cells sees it.
struct CellFacet {
  Index cell = -1;
  int local = 0;
};

/// A facet's cells. An exterior facet has no second one.
struct Facet {
  CellFacet first, second;

  [[nodiscard]] bool exterior() const { return second.cell < 0; }
};

/// Values that came with a mesh: a tensor for each of some input nodes, or of some input cells.
struct InputData {
  bool per_node;
  Shape shape;
  std::vector<std::int64_t> rows;
  std::vector<double> values;
};

/// How a mesh numbers its nodes. Cells follow their nodes, and dofs their cells. Results differ only by
/// rounding.
enum class Ordering : std::uint8_t {
  input,      ///< as they were given, and the cells too
  rcm,        ///< reverse Cuthill-McKee
  hilbert,    ///< along a space-filling curve
  partition,  ///< by recursive bisection of their graph, with METIS
  dissection  ///< by nested dissection, with METIS
};

/// A handle to a mesh; copies share it. Bad input is a MeshError.
///
/// Nodes and cells are renumbered for locality. The vertices of each simplex ascend by
/// their `vertex_numbers`, so that neighbours agree on the orientation of all that they share.
///
/// Under MPI, a rank holds its own nodes and cells followed by ghosts, and whatever makes or changes a mesh
/// is collective. See docs/mpi.md.
class Mesh {
 public:
  /// `points` has `gdim` coordinates per node, and `cells` has `nodes_per_cell` nodes per cell in Basix's
  /// order. Under MPI, the first rank's are used.
  Mesh(std::span<const double> points, int gdim, std::span<const std::int64_t> cells, int nodes_per_cell,
       Cell cell, Ordering ordering = Ordering::hilbert);
  /// For `distribute`: a rank's share with its ghosts, whose cells list places among its ascending nodes.
  Mesh(const Ranks& ranks, const MeshPiece& share, Ordering ordering);

  [[nodiscard]] Cell cell() const;
  [[nodiscard]] int gdim() const;
  [[nodiscard]] int tdim() const { return dimension_of(cell()); }
  [[nodiscard]] int degree() const;
  /// Element::geometry of the above.
  [[nodiscard]] const Element& geometry() const;
  [[nodiscard]] int nodes_per_cell() const;
  /// Of this process, ghosts included.
  [[nodiscard]] Index num_nodes() const;
  [[nodiscard]] Index num_cells() const;

  [[nodiscard]] const Ranks& ranks() const;
  [[nodiscard]] const CellLayers& layers() const;
  [[nodiscard]] const std::shared_ptr<const Halo>& node_halo() const;
  [[nodiscard]] const Halo& cell_halo() const;

  /// `gdim` coordinates for each node.
  [[nodiscard]] const Array<double>& points() const;
  [[nodiscard]] const Array<Index>& cells() const;
  /// The same, as the way from a cell to its `points`.
  [[nodiscard]] const Restriction& nodes() const;
  /// Where each node and cell stood in the input.
  [[nodiscard]] std::span<const std::int64_t> input_node_index() const;
  [[nodiscard]] std::span<const std::int64_t> input_cell_index() const;
  /// For each node, a number that all ranks agree on: its input number, unless the mesh is periodic. See
  /// Seams.
  [[nodiscard]] std::span<const std::int64_t> vertex_numbers() const;
  /// How many nodes the input had, unused ones included.
  [[nodiscard]] std::int64_t num_input_nodes() const;
  /// How many cells all ranks own.
  [[nodiscard]] std::int64_t num_input_cells() const;
  /// For each node of this cell as the input listed them, its place in the cell's row of `cells()`.
  [[nodiscard]] std::span<const int> input_node_order(Index cell) const;
  /// What the mesh's file held besides the mesh, by name.
  [[nodiscard]] const std::map<std::string, InputData>& input_data() const;
  void attach(const std::string& name, InputData data);

  /// Replaces each node's coordinates by their image. If that is refused, the mesh stays as it was.
  /// Its submeshes move with it, and cannot move alone.
  void move(const PointFunction& map);

  /// A new mesh in which the sides that each translation joins are one. It has the same nodes, cells and
  /// tags.
  [[nodiscard]] Mesh periodic(const std::vector<Translation>& translations) const;
  [[nodiscard]] bool is_periodic() const;
  /// Collective. As they are now, if the mesh has moved.
  [[nodiscard]] std::vector<Translation> translations() const;

  /// The cells with these tags, or for any other Entity the facets. It follows this mesh's tags and moves,
  /// and asking again gives the same one.
  [[nodiscard]] Mesh submesh(Entity taken, std::vector<Tag> tags) const;
  /// Null unless it is a submesh.
  [[nodiscard]] const Mesh* parent() const;
  [[nodiscard]] const Mesh& root() const { return parent() ? parent()->root() : *this; }
  [[nodiscard]] Lineage& lineage() const;

  /// Built when first asked for. On a mesh of degree 1 the vertices are the nodes, and share `cells()`.
  [[nodiscard]] const Entities& entities(int dimension) const;
  /// Numbered as in entities(tdim - 1); the first cell has the lower input number. Refuses a facet that has
  /// three cells. A ghost that is only read may have facets that are exterior to this process alone.
  [[nodiscard]] std::span<const Facet> facets() const;

  /// Adds the tag to the cells or facets whose vertices all satisfy `where`. Marking none is a MeshError,
  /// unless it is allowed.
  void mark_cells(const Tag& tag, const PointPredicate& where, bool allow_empty = false);
  void mark_facets(const Tag& tag, const PointPredicate& where, bool allow_empty = false);
  /// The same for cells by their input numbers, and for facets as rows of their vertices' input numbers.
  void mark_cells(const Tag& tag, std::span<const std::int64_t> input_cells, bool allow_empty = false);
  void mark_facets(const Tag& tag, std::span<const std::int64_t> input_vertices, bool allow_empty = false);
  /// Makes `name` another spelling of the tag with this number.
  void name_cell_tag(int number, const std::string& name);
  void name_facet_tag(int number, const std::string& name);

  /// Every number and name that the mesh knows.
  [[nodiscard]] std::vector<Tag> cell_tags() const;
  [[nodiscard]] std::vector<Tag> facet_tags() const;
  /// The union of these tags, ascending. A tag that the mesh lacks is an error that lists those it has.
  [[nodiscard]] std::vector<Index> tagged_cells(std::span<const Tag> tags) const;
  [[nodiscard]] std::vector<Index> tagged_facets(std::span<const Tag> tags) const;
  /// Those of the cells or of the facets, by the numbers that they have in this process.
  [[nodiscard]] TagSets& tag_sets(int dimension) const;
  /// Changes whenever something is marked, here or on a mesh that shares its root.
  [[nodiscard]] std::uint64_t tags_version() const;

  /// Keeps what is derived from the mesh.
  [[nodiscard]] const Source& source() const;

  /// The same for all handles to one mesh.
  [[nodiscard]] const void* identity() const { return state_.get(); }
  friend bool operator==(const Mesh& a, const Mesh& b) { return a.state_ == b.state_; }

  class Weak;

 private:
  struct State;
  explicit Mesh(std::shared_ptr<State> state) : state_(std::move(state)) {}
  void move_submeshes();

  std::shared_ptr<State> state_;
};

/// A handle that does not keep its mesh. Under MPI, the mesh then lives for as long as any rank holds it.
class Mesh::Weak {
 public:
  explicit Weak(const Mesh& mesh);
  [[nodiscard]] std::optional<Mesh> lock() const;

 private:
  std::weak_ptr<State> state_;
};

}  // namespace weakform
