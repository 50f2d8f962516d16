#include <weakform/runtime/assembly/inputs.hpp>

namespace weakform {

std::vector<const Restriction*> operands_of(const Mesh& mesh, const BoundKernel& bound) {
  std::vector<const Restriction*> operands{&mesh.nodes()};
  for (std::size_t k = 0; k < bound.coefficients.size(); ++k) operands.push_back(&bound.restriction(k));
  return operands;
}

kernel::Arguments& Inputs::gather(const Mesh& mesh, const BoundKernel& bound, Memory where) {
  coefficients_.clear();
  for (std::size_t k = 0; k < bound.coefficients.size(); ++k)
    coefficients_.push_back(
        {bound.coefficients[k].values().read(where).data(), bound.restriction(k).view(where)});
  return with_constants(bound, {mesh.points().read(where).data(), mesh.nodes().view(where)}, where);
}

kernel::Arguments& Inputs::gather(const Mesh& mesh, const BoundKernel& bound,
                                  std::span<const std::shared_ptr<const Restriction>> tables,
                                  const Array<double>& last, Memory where) {
  coefficients_.clear();
  for (std::size_t k = 0; k + 1 < tables.size(); ++k)
    coefficients_.push_back(
        {(k < bound.coefficients.size() ? bound.coefficients[k].values() : last).read(where).data(),
         tables[k + 1]->view(where)});
  return with_constants(bound, {mesh.points().read(where).data(), tables[0]->view(where)}, where);
}

kernel::Arguments& Inputs::with_constants(const BoundKernel& bound, const kernel::Operand& coordinates,
                                          Memory where) {
  constants_.clear();
  for (const Constant& constant : bound.constants)
    constants_.insert(constants_.end(), constant.values().begin(), constant.values().end());
  arguments_ = {};
  arguments_.coordinates = coordinates;
  return publish(where);
}

kernel::Arguments& Inputs::gather(const kernel::Operand& operand, Memory where) {
  coefficients_.assign(1, operand);
  constants_.clear();
  arguments_ = {};
  return publish(where);
}

kernel::Arguments& Inputs::publish(Memory where) {
  const std::size_t carried = std::min<std::size_t>(coefficients_.size(), kernel::Arguments::carried);
  const auto more = std::span(coefficients_).subspan(carried);
  std::copy_n(coefficients_.begin(), carried, arguments_.coefficients);
  arguments_.more_coefficients = more.data();
  arguments_.constants = constants_.data();
  if (where == Memory::host) return arguments_;

  const auto first = std::as_bytes(more), second = std::as_bytes(std::span(constants_));
  const bool fits = for_device_.size() >= first.size() + second.size();
  if (!fits) for_device_ = Array<std::byte>(first.size() + second.size());
  if (!fits || !std::ranges::equal(for_device_.read().first(first.size()), first) ||
      !std::ranges::equal(for_device_.read().subspan(first.size(), second.size()), second))
    std::ranges::copy(second, std::ranges::copy(first, for_device_.overwrite().begin()).out);
  const std::byte* const on_device = for_device_.read(where).data();
  arguments_.more_coefficients = reinterpret_cast<const kernel::Operand*>(on_device);
  arguments_.constants = reinterpret_cast<const double*>(on_device + first.size());
  return arguments_;
}

}  // namespace weakform
