#include <weakform/runtime/mesh/input_tags.hpp>

#include <weakform/runtime/mesh/tags.hpp>
#include <weakform/runtime/mesh/topology.hpp>

namespace weakform {
namespace {

std::vector<Tag> broadcast_tags(const Ranks& ranks, const std::vector<Tag>& tags) {
  std::vector<int> numbers, lengths;
  std::string names;
  for (const Tag& tag : tags) {
    const auto* name = std::get_if<std::string>(&tag);
    numbers.push_back(name ? 0 : std::get<int>(tag));
    lengths.push_back(name ? static_cast<int>(name->size()) : -1);
    if (name) names += *name;
  }
  numbers = ranks.broadcast(numbers);
  names = ranks.broadcast(names);
  std::vector<Tag> all;
  for (std::size_t start = 0; const int length : ranks.broadcast(lengths)) {
    all.push_back(length < 0 ? Tag(numbers[all.size()]) : Tag(names.substr(start, length)));
    start += std::max(length, 0);
  }
  return all;
}

InputData share_of(const InputData& all, const Mesh& part) {
  const Ranks& ranks = part.ranks();
  InputData share{
      ranks.broadcast(std::vector{int{all.per_node}})[0] != 0, ranks.broadcast(all.shape), {}, {}};
  const std::size_t size = size_of(share.shape);
  std::vector<Posting<double>> postings(all.values.size());
  for (std::size_t i = 0; i < postings.size(); ++i) postings[i] = {all.rows[i / size], all.values[i]};
  const auto rows = share.per_node ? part.input_node_index() : part.input_cell_index();
  Found<double> found = look_up(ranks, postings, rows);
  for (std::size_t i = 0; i < rows.size(); ++i)
    share.rows.insert(share.rows.end(), found[i].size() / size, rows[i]);
  share.values = std::move(found.values);
  return share;
}

}  // namespace

InputTags::Names::Names(const TagSets& tags) {
  for (const auto& [tag, members] : tags.sets()) sets.push_back(tag);
  for (const auto& [name, numbers] : tags.numbers_of_names())
    for (const Tag& number : numbers) aliases.insert(aliases.end(), {number, name});
}

InputTags::Names InputTags::Names::from_first(const Ranks& ranks) const {
  Names names;
  names.sets = broadcast_tags(ranks, sets);
  names.aliases = broadcast_tags(ranks, aliases);
  return names;
}

void InputTags::Names::fill(TagSets& tags, std::vector<std::vector<Index>> members) const {
  for (std::size_t s = 0; s < sets.size(); ++s) tags.add(sets[s], std::move(members[s]));
  for (std::size_t a = 0; a < aliases.size(); a += 2)
    tags.name(std::get<int>(aliases[a]), std::get<std::string>(aliases[a + 1]));
}

void InputTags::take_cell_tags(const TagSets& tags, const InputCell& input_cell) {
  cells_ = Names(tags);
  for (int set = 0; const auto& [tag, members] : tags.sets()) {
    for (const Index member : members) marks_.push_back({input_cell(member), {set, -1}});
    ++set;
  }
}

void InputTags::take_facet_tags(const Mesh& mesh, const InputCell& input_cell) {
  const TagSets& tags = mesh.tag_sets(mesh.tdim() - 1);
  facets_ = Names(tags);
  if (tags.sets().empty()) return;
  // Not Mesh::facets, which refuses a surface that branches.
  const Entities& facets = mesh.entities(mesh.tdim() - 1);
  const auto of_cell = facets.of_cell.read();
  const auto width = static_cast<int>(reference_cell(mesh.cell()).facets().size());
  std::vector<bool> tagged(facets.count);
  for (const auto& [tag, members] : tags.sets())
    for (const Index facet : members) tagged[facet] = true;
  std::vector<std::pair<Index, Index>> slots;
  for (Index slot = 0; slot < std::ssize(of_cell); ++slot)
    if (tagged[of_cell[slot]]) slots.emplace_back(of_cell[slot], slot);
  std::ranges::sort(slots);

  for (int set = 0; const auto& [tag, members] : tags.sets()) {
    for (const Index member : members)
      for (const auto& [facet, slot] :
           std::ranges::equal_range(slots, member, {}, &std::pair<Index, Index>::first))
        marks_.push_back({input_cell(slot / width), {set, slot % width}});
    ++set;
  }
}

void InputTags::give_to(Mesh& part) const {
  const Ranks& ranks = part.ranks();
  const Names cells = cells_.from_first(ranks), facets = facets_.from_first(ranks);
  if (cells.sets.empty() && facets.sets.empty()) return;

  const Found<Mark> found = look_up(ranks, marks_, part.input_cell_index());
  const auto facet_of =
      facets.sets.empty() ? std::span<const Index>() : part.entities(part.tdim() - 1).of_cell.read();
  const std::size_t width = reference_cell(part.cell()).facets().size();
  std::vector<std::vector<Index>> tagged_cells(cells.sets.size()), tagged_facets(facets.sets.size());
  for (Index cell = 0, count = part.num_cells(); cell < count; ++cell)
    for (const auto& [set, facet] : found[cell])
      facet < 0 ? tagged_cells[set].push_back(cell)
                : tagged_facets[set].push_back(facet_of[cell * width + facet]);
  cells.fill(part.tag_sets(part.tdim()), std::move(tagged_cells));
  facets.fill(part.tag_sets(part.tdim() - 1), std::move(tagged_facets));
}

void give_fields(std::map<std::string, InputData> on_first, Mesh& part) {
  std::vector<Tag> names;
  for (const auto& [name, data] : on_first) names.emplace_back(name);
  for (const Tag& tag : broadcast_tags(part.ranks(), names)) {
    const auto& name = std::get<std::string>(tag);
    InputData& all = on_first[name];
    part.attach(name, part.ranks().distributed() ? share_of(all, part) : std::move(all));
  }
}

}  // namespace weakform
