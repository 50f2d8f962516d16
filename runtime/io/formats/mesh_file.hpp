// What a file says, in whatever format, before it is made into a mesh.
#pragma once

#include <map>
#include <optional>
#include <set>

#include <weakform/core/shape.hpp>
#include <weakform/core/tag.hpp>
#include <weakform/runtime/io/formats/node_order.hpp>

namespace weakform {

struct MeshFile {
  /// The positions of each group's members in a list of elements.
  using Groups = std::map<Tag, std::vector<std::int64_t>>;

  /// A group's dimension, and its tag.
  using Group = std::pair<int, Tag>;

  /// Another spelling of a numbered group. A name may have several numbers, and a number several names.
  struct Name {
    int dimension;
    int number;
    std::string name;

    auto operator<=>(const Name&) const = default;
  };

  /// All the elements of one type, in the file's order.
  struct Elements {
    ElementType type;
    Unset<std::int64_t> numbers = {};
    /// Positions in `points`.
    Unset<Index> nodes = {};
    Groups groups = {};

    [[nodiscard]] Offset size() const { return std::ssize(numbers); }
    [[nodiscard]] int width() const { return type.width(); }
    std::span<const Index> operator[](Offset i) const {
      return std::span(nodes).subspan(i * width(), width());
    }
    [[nodiscard]] Connectivity connectivity() const { return {nodes, width(), type.cell()}; }
  };

  /// A tensor for each of some nodes, by their positions, or of some elements, by their numbers.
  struct View {
    bool per_node = false;
    Shape shape;
    std::vector<std::int64_t> rows;
    std::vector<double> values;
  };

  NodeOrder node_order = NodeOrder::gmsh;
  /// Three coordinates for each node, in the file's order.
  Unset<double> points = {};
  std::map<ElementType, Elements> elements = {};
  /// Whether a cell may be listed again for a reason other than a second group.
  bool repeats_cells = false;
  std::set<Name> group_names = {};
  /// Those that are tags although they have no members.
  std::set<Group> empty_groups = {};
  /// Each stands for the exterior facets whose vertices it has, by their positions.
  std::map<std::string, std::vector<std::int64_t>> node_sets = {};
  std::map<std::string, View> views = {};
  /// A sentence on each thing that its author may expect of the file, and that it lacks.
  std::vector<std::string> warnings = {};

  Elements& list_of(const ElementType& type) {
    return elements.try_emplace(type, Elements{type}).first->second;
  }
  /// Those that are not empty, by their first numbers.
  [[nodiscard]] std::vector<const Elements*> lists_of_dimension(int dimension) const;
  /// The lists of the highest dimension. A file with no more than points is a MeshError.
  [[nodiscard]] std::vector<const Elements*> cells() const;
  [[nodiscard]] std::string describe_cells() const;

  // For readers that have whole arrays. What does not fit together is a MeshError.

  /// Gives the number of the first of these elements, which follow all earlier ones.
  std::int64_t add_elements(std::string_view figure, int width, std::span<const std::int64_t> nodes,
                            const Groups& groups);
  void add_node_set(const std::string& name, std::span<const std::int64_t> nodes);
  /// For the cells from `first_element` on, or without it for all nodes.
  void add_view(const std::string& name, const Shape& shape, std::span<const double> values,
                std::optional<std::int64_t> first_element);
};

}  // namespace weakform
