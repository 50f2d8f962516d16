#pragma once

#include <weakform/runtime/assembly/inputs.hpp>
#include <weakform/runtime/assembly/launch.hpp>

namespace weakform {

/// Where one integral runs in one layer of a process's cells, and by which tables it reads and writes there.
/// It holds none of the form's data.
class Placement {
 public:
  /// Collective.
  Placement(const CompiledForm& form, const CompiledIntegral& integral, Layer layer);

  [[nodiscard]] const std::shared_ptr<const Region>& region() const { return region_; }
  [[nodiscard]] bool empty() const { return region_->items.count == 0; }

  /// The coordinates, and then the coefficients.
  [[nodiscard]] std::vector<const Restriction*> operands(const Mesh& mesh,
                                                         const CompiledIntegral& integral) const;
  /// The tensor as the kernel sees it.
  [[nodiscard]] TensorShape seen(TensorShape tensor) const;
  kernel::Arguments& gather(const Mesh& mesh, const CompiledIntegral& integral, Inputs& inputs,
                            Memory where) const;

 private:
  std::shared_ptr<const Region> region_;
  // Only at a site.
  std::shared_ptr<const SiteItems> items_;
  std::vector<std::shared_ptr<const Restriction>> arguments_, operands_;
};

/// The layers that a form is assembled in, in order.
std::vector<Layer> layers_of(const CompiledForm& form);

}  // namespace weakform
