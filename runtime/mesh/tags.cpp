#include <weakform/runtime/mesh/tags.hpp>

#include <algorithm>
#include <atomic>

#include <weakform/core/error.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform {
namespace {

/// Sorts in linear time, for numbers that are many of those below `end`.
void sort_by_marking(std::vector<Index>& entities, Index end) {
  Unset<std::uint8_t> marked = filled<std::uint8_t>(end, 0);
  for_each_index(std::ssize(entities),
                 [&](Offset i) { std::atomic_ref(marked[entities[i]]).store(1, std::memory_order_relaxed); });
  const Unset<Index> sorted = indices_where(end, [&](Index entity) { return marked[entity] != 0; });
  entities.assign(sorted.begin(), sorted.end());
}

void make_set(std::vector<Index>& entities) {
  if (!std::ranges::is_sorted(entities)) {
    const Index end = std::ranges::max(entities) + 1;
    if (std::ssize(entities) > end / 32) return sort_by_marking(entities, end);
    std::ranges::sort(entities);
  }
  entities.erase(std::unique(entities.begin(), entities.end()), entities.end());
}

}  // namespace

std::vector<Tag> TagSets::resolve(const Tag& tag) const {
  const auto alias = numbers_of_name_.find(tag);
  return alias == numbers_of_name_.end() ? std::vector{tag} : alias->second;
}

Tag TagSets::add(const Tag& tag, std::vector<Index> entities) {
  Tag key = resolve(tag).front();
  std::vector<Index>& set = sets_[key];
  entities.insert(entities.end(), set.begin(), set.end());
  make_set(entities);
  set = std::move(entities);
  ++version_;
  return key;
}

void TagSets::name(int number, const std::string& name) {
  auto marked = sets_.extract(name);
  add(number, marked ? std::move(marked.mapped()) : std::vector<Index>{});
  numbers_of_name_[name].emplace_back(number);
}

std::vector<Tag> TagSets::known() const {
  std::vector<Tag> tags;
  tags.reserve(sets_.size() + numbers_of_name_.size());
  for (const auto& [tag, set] : sets_) tags.push_back(tag);
  for (const auto& [name, numbers] : numbers_of_name_) tags.push_back(name);
  return tags;
}

std::vector<Index> TagSets::united(std::span<const Tag> tags) const {
  std::vector<Index> entities;
  for (const Tag& tag : tags)
    for (const Tag& key : resolve(tag)) {
      const auto set = sets_.find(key);
      if (set == sets_.end()) refuse(tag);
      entities.insert(entities.end(), set->second.begin(), set->second.end());
    }
  make_set(entities);
  return entities;
}

void TagSets::refuse(const Tag& tag) const {
  constexpr std::size_t most_listed = 30;
  std::map<Tag, std::string> names;
  for (const auto& [name, numbers] : numbers_of_name_)
    for (const Tag& number : numbers) names[number] += concat(" (", describe(name), ")");
  std::vector<std::string> listed;
  for (auto set = sets_.begin(); set != sets_.end() && listed.size() < most_listed; ++set)
    listed.push_back(describe(set->first) + names[set->first]);
  if (sets_.size() > most_listed) listed.push_back(concat("and ", sets_.size() - most_listed, " more"));

  throw MeshError("the mesh has no ", kind_, " tag ", describe(tag), ". ",
                  listed.empty() ? concat("It has no ", kind_, " tags at all; add one with mark_", kind_, "s")
                                 : concat("Its ", kind_, " tags are ", join(listed)));
}

}  // namespace weakform
