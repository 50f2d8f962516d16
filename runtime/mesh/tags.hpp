#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include <weakform/core/tag.hpp>
#include <weakform/runtime/kernel/types.hpp>

namespace weakform {

/// The tagged sets of a mesh's cells, or of its facets.
class TagSets {
 public:
  /// `kind` is "cell" or "facet", for messages.
  explicit TagSets(std::string_view kind) : kind_(kind) {}

  /// Gives the set that has gained them, which for a name may be a number.
  Tag add(const Tag& tag, std::vector<Index> entities);
  /// A name that is given to several numbers stands for their union.
  void name(int number, const std::string& name);

  [[nodiscard]] std::vector<Tag> known() const;
  [[nodiscard]] std::vector<Index> united(std::span<const Tag> tags) const;
  [[nodiscard]] const std::map<Tag, std::vector<Index>>& sets() const { return sets_; }
  [[nodiscard]] const std::map<Tag, std::vector<Tag>>& numbers_of_names() const { return numbers_of_name_; }
  [[nodiscard]] std::uint64_t version() const { return version_; }

 private:
  /// The keys in `sets_` that the tag stands for.
  [[nodiscard]] std::vector<Tag> resolve(const Tag& tag) const;
  [[noreturn]] void refuse(const Tag& tag) const;

  std::string_view kind_;
  /// Each ascending.
  std::map<Tag, std::vector<Index>> sets_;
  std::map<Tag, std::vector<Tag>> numbers_of_name_;
  std::uint64_t version_ = 0;
};

}  // namespace weakform
