#pragma once

#include <weakform/runtime/assembly/compiled_form.hpp>

namespace weakform {

/// The restrictions of a kernel's operands: the coordinates, and then its coefficients.
std::vector<const Restriction*> operands_of(const Mesh& mesh, const BoundKernel& bound);

/// A kernel's arguments, with its operands and constants current where it will run. Kept from run to run, it
/// allocates nothing, and sends a device only what has changed.
class Inputs {
 public:
  /// The items and the tensor are left to the caller. It is valid until the next call.
  kernel::Arguments& gather(const Mesh& mesh, const BoundKernel& bound, Memory where);
  /// The same with these tables for the coordinates and the coefficients. If there is one more, it is for
  /// `last`.
  kernel::Arguments& gather(const Mesh& mesh, const BoundKernel& bound,
                            std::span<const std::shared_ptr<const Restriction>> tables,
                            const Array<double>& last, Memory where);
  /// For a kernel that reads nothing but one operand.
  kernel::Arguments& gather(const kernel::Operand& operand, Memory where);

 private:
  kernel::Arguments& with_constants(const BoundKernel& bound, const kernel::Operand& coordinates,
                                    Memory where);
  kernel::Arguments& publish(Memory where);

  kernel::Arguments arguments_ = {};
  std::vector<kernel::Operand> coefficients_;
  std::vector<double> constants_;
  /// Those that a launch does not carry, end to end.
  Array<std::byte> for_device_;
};

}  // namespace weakform
