#include <weakform/runtime/assembly/placement.hpp>

#include <weakform/runtime/assembly/field_tables.hpp>

namespace weakform {

Placement::Placement(const CompiledForm& form, const CompiledIntegral& integral, Layer layer) {
  if (!integral.site) {
    region_ = region_of(form.mesh, integral.entity, integral.tags, layer);
    return;
  }
  const Site& site = *integral.site;
  items_ = items_of(site, integral.tags, layer);
  region_ = {items_, &items_->region};
  if (site.accepted.empty()) return;
  const SeenItems seen{site.cells, items_->in_mesh, site.only_side};
  const auto table_of = [&](const FunctionSpace& space, const FieldUses& uses) {
    return region_->source.derived<Restriction>(uses, [&] { return table_of_fields(seen, space, uses); },
                                                {{space.dofmap().source}, 0});
  };
  for (std::size_t k = 0; k < form.spaces.size(); ++k)
    arguments_.push_back(table_of(form.spaces[k], site.arguments[k]));
  operands_.push_back(region_->source.derived<Restriction>([&] { return table_of_nodes(seen); }));
  for (std::size_t k = 0; k < site.coefficients.size(); ++k)
    operands_.push_back(table_of(integral.kernel.coefficients[k].space(), site.coefficients[k]));
  if (site.point_degree) operands_.emplace_back(items_, &items_->by_item);
}

std::vector<const Restriction*> Placement::operands(const Mesh& mesh,
                                                    const CompiledIntegral& integral) const {
  if (!items_) return operands_of(mesh, integral.kernel);
  std::vector<const Restriction*> tables;
  std::ranges::transform(operands_, std::back_inserter(tables),
                         [](const auto& table) { return table.get(); });
  return tables;
}

TensorShape Placement::seen(TensorShape tensor) const {
  if (items_ && tensor.test) tensor.test = arguments_.front().get();
  if (items_ && tensor.trial) tensor.trial = arguments_.back().get();
  return tensor;
}

kernel::Arguments& Placement::gather(const Mesh& mesh, const CompiledIntegral& integral, Inputs& inputs,
                                     Memory where) const {
  if (!items_) return inputs.gather(mesh, integral.kernel, where);
  return inputs.gather(integral.site->cells, integral.kernel, operands_, items_->weights, where);
}

std::vector<Layer> layers_of(const CompiledForm& form) {
  if (!form.mesh.ranks().distributed()) return {Layer::interior};
  if (form.rank() == 0) return {Layer::interior, Layer::own_rim};
  if (form.spaces[0].dofmap().global_blocks.empty()) return {Layer::interior, Layer::rim};
  return {Layer::interior, Layer::own_rim, Layer::foreign_rim};
}

}  // namespace weakform
