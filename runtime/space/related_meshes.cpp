// A mesh's fields are functions, which may have been changed, so the meshes that inherit them are finished
// here.
#include <weakform/runtime/mesh/input_tags.hpp>
#include <weakform/runtime/mesh/offspring.hpp>
#include <weakform/runtime/space/fields.hpp>

namespace weakform {
namespace {

InputData on_cells_of_submesh(const InputData& data, const Mesh& submesh) {
  const Mesh& parent = *submesh.parent();
  const NumberInOffspring number_of = numbers_in_submesh(submesh);
  std::unordered_map<std::int64_t, std::int64_t> numbers;
  for (Index cell = 0; cell < parent.layers().owned; ++cell)
    if (number_of(cell) >= 0) numbers[parent.input_cell_index()[cell]] = number_of(cell);
  InputData kept{false, data.shape, {}, {}};
  const Offset size = size_of(data.shape);
  for (Offset i = 0; i < std::ssize(data.rows); ++i) {
    const auto found = numbers.find(data.rows[i]);
    if (found == numbers.end()) continue;
    kept.rows.push_back(found->second);
    kept.values.insert(kept.values.end(), data.values.begin() + i * size,
                       data.values.begin() + (i + 1) * size);
  }
  return kept;
}

Mesh with_fields_of(const Mesh& source, Mesh offspring) {
  std::map<std::string, InputData> fields;
  for (const auto& [name, read] : source.input_data()) {
    if (offspring.input_data().contains(name) || (!read.per_node && offspring.tdim() < source.tdim()))
      continue;
    InputData data = field_by_input(source, name);
    fields[name] =
        read.per_node || !offspring.parent() ? std::move(data) : on_cells_of_submesh(data, offspring);
  }
  give_fields(std::move(fields), offspring);
  return offspring;
}

}  // namespace

Mesh Mesh::periodic(const std::vector<Translation>& translations) const {
  return with_fields_of(*this, join_sides(*this, translations));
}

Mesh Mesh::submesh(Entity taken, std::vector<Tag> tags) const {
  std::ranges::sort(tags);
  return with_fields_of(*this,
                        take_submesh(*this, taken == Entity::cell ? taken : Entity::exterior_facet, tags));
}

}  // namespace weakform
