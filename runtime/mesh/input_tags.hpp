// Carries the tags and fields that the first rank has of a mesh's input to the ranks that hold the cells.
#pragma once

#include <weakform/runtime/comm/directory.hpp>
#include <weakform/runtime/mesh/mesh.hpp>

namespace weakform {

/// Tags in the input's numbering, in which a facet is known by its cells.
class InputTags {
 public:
  using InputCell = std::function<std::int64_t(Index)>;

  /// `input_cell` gives the input number of a member of the sets.
  void take_cell_tags(const TagSets& tags, const InputCell& input_cell);
  /// From a mesh that one process holds. It needs only the cells around the tagged facets, if its nodes have
  /// their input numbers.
  void take_facet_tags(const Mesh& mesh, const InputCell& input_cell);

  /// Collective. Only the first rank may have taken any.
  void give_to(Mesh& part) const;

 private:
  struct Names {
    std::vector<Tag> sets;
    /// Pairs of a number and a name for it.
    std::vector<Tag> aliases;

    Names() = default;
    explicit Names(const TagSets& tags);
    [[nodiscard]] Names from_first(const Ranks& ranks) const;
    void fill(TagSets& tags, std::vector<std::vector<Index>> members) const;
  };

  /// That a cell, or one of its facets, is in one of the sets.
  struct Mark {
    int set;
    /// Negative for the cell itself.
    int facet;
  };

  Names cells_, facets_;
  std::vector<Posting<Mark>> marks_;
};

/// Collective. Attaches to `part` its rows of the first rank's fields.
void give_fields(std::map<std::string, InputData> on_first, Mesh& part);

}  // namespace weakform
