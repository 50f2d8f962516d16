#include <weakform/runtime/io/formats/serendipity.hpp>

#include <bit>
#include <unordered_map>

#include <weakform/runtime/io/formats/added_nodes.hpp>

namespace weakform {
namespace {

/// The nodes at the centres of quadrilaterals, which neighbours share, and of hexahedra.
class Centres {
 public:
  explicit Centres(const MeshFile& file) : added_(file) {}

  void remember(std::span<const Index> nodes, VertexSet face, Index centre) {
    of_face_.emplace(key(nodes, face), centre);
  }

  /// That between these vertices of an element, whose nodes lie between those of `supports`.
  Index between(VertexSet vertices, std::span<const Index> nodes, std::span<const VertexSet> supports) {
    const bool is_face = std::popcount(vertices) == 4;
    if (const auto known = is_face ? of_face_.find(key(nodes, vertices)) : of_face_.end();
        known != of_face_.end())
      return known->second;

    // The values of the serendipity basis functions at the centre.
    const double of_vertex = -0.25, of_edge = is_face ? 0.5 : 0.25;
    sum_.clear();
    for (std::size_t k = 0; k < nodes.size(); ++k)
      if ((supports[k] & ~vertices) == 0)
        sum_.push_back({nodes[k], std::has_single_bit(supports[k]) ? of_vertex : of_edge});
    const Index centre = added_.add(sum_);
    if (is_face) remember(nodes, vertices, centre);
    return centre;
  }

  [[nodiscard]] const AddedNodes& added() const { return added_; }

 private:
  using Key = std::array<Index, 4>;
  struct Hash {
    std::size_t operator()(const Key& key) const {
      return std::hash<std::string_view>{}({reinterpret_cast<const char*>(key.data()), sizeof(key)});
    }
  };

  static Key key(std::span<const Index> nodes, VertexSet face) {
    Key vertices{};
    for (Index& vertex : vertices) {
      vertex = nodes[std::countr_zero(face)];
      face &= face - 1;
    }
    std::ranges::sort(vertices);
    return vertices;
  }

  AddedNodes added_;
  std::unordered_map<Key, Index, Hash> of_face_;
  std::vector<AddedNodes::Term> sum_;
};

void remember_centres(const MeshFile::Elements& list, NodeOrder order, Centres& centres) {
  const std::vector<VertexSet> supports = quadratic_nodes(list.type.figure, order);
  for (Offset i = 0; i < list.size(); ++i)
    for (std::size_t k = 0; k < supports.size(); ++k)
      if (std::popcount(supports[k]) == 4) centres.remember(list[i], supports[k], list[i][k]);
}

void append_completed(const MeshFile::Elements& list, NodeOrder order, Centres& centres,
                      MeshFile::Elements& complete) {
  const std::vector<VertexSet> supports = quadratic_nodes(list.type.figure, order);
  for (const auto& [group, members] : list.groups)
    for (std::vector<std::int64_t>& all = complete.groups[group]; const std::int64_t member : members)
      all.push_back(complete.size() + member);
  complete.numbers.insert(complete.numbers.end(), list.numbers.begin(), list.numbers.end());
  for (Offset i = 0; i < list.size(); ++i) {
    std::ranges::copy(list[i], std::back_inserter(complete.nodes));
    for (const VertexSet vertices : std::span(supports).subspan(list.width()))
      complete.nodes.push_back(centres.between(vertices, list[i], supports));
  }
}

}  // namespace

void complete_serendipity(MeshFile& file) {
  std::vector<ElementType> incomplete;
  for (const MeshFile::Elements* list : file.cells())
    if (list->type.serendipity) incomplete.push_back(list->type);
  if (incomplete.empty()) return;

  Centres centres(file);
  for (const MeshFile::Elements* list : file.cells())
    if (list->type.degree == 2 && !list->type.serendipity) remember_centres(*list, file.node_order, centres);
  for (const ElementType& type : incomplete) {
    append_completed(file.elements.at(type), file.node_order, centres, file.list_of({type.figure, 2}));
    file.elements.erase(type);
  }
  centres.added().append_to(file);
}

}  // namespace weakform
