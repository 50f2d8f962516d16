#pragma once

#include <weakform/core/field_pairs.hpp>
#include <weakform/runtime/assembly/kernel_code.hpp>
#include <weakform/runtime/assembly/site.hpp>
#include <weakform/runtime/space/function.hpp>

namespace weakform {

class Assembler;

/// A kernel with the data that it reads, in the order in which it reads them.
struct BoundKernel {
  /// Null if the integrand vanishes.
  std::shared_ptr<KernelCode> code;
  /// Whole functions, never parts.
  std::vector<Function> coefficients;
  std::vector<Constant> constants;
  /// For each coefficient, if the kernel does not read them by their own dof maps.
  std::vector<Restriction> restrictions = {};

  [[nodiscard]] const Restriction& restriction(std::size_t coefficient) const {
    if (!restrictions.empty()) return restrictions[coefficient];
    return coefficients[coefficient].space().dofmap();
  }
};

struct CompiledIntegral {
  Entity entity;
  /// The union to integrate over; empty for everywhere.
  std::vector<Tag> tags;
  BoundKernel kernel;
  /// In a bilinear form on mixed spaces: the pairs of a test and a trial field that it joins. Otherwise all.
  std::optional<FieldPairs> fields = {};
  /// Whether it is of a functional's imaginary part.
  bool imaginary = false;
  /// Null if it is over the form's own mesh, where all that it reads lives. Otherwise `fields` counts those
  /// it uses.
  std::shared_ptr<const Site> site = {};
};

/// A form that is ready to assemble. It reads its coefficients and constants each time.
struct CompiledForm {
  Mesh mesh;
  /// None for a functional; the test space; or the test and the trial space. Whole spaces, never parts.
  std::vector<FunctionSpace> spaces;
  std::vector<CompiledIntegral> integrals;
  /// Whether the compiler proved its matrix symmetric, which on complex spaces means Hermitian.
  bool symmetric = false;
  /// On complex spaces: whether its real matrix stands for a complex one, and whether that equals its
  /// transpose.
  bool complex_linear = false, complex_symmetric = false;
  /// Its launches, which copies share; see Assembler::of.
  std::shared_ptr<std::shared_ptr<Assembler>> assembler = std::make_shared<std::shared_ptr<Assembler>>();

  [[nodiscard]] bool has_imaginary_part() const {
    return std::ranges::any_of(integrals, &CompiledIntegral::imaginary);
  }
  [[nodiscard]] int rank() const { return static_cast<int>(spaces.size()); }
};

/// What stands in for the matrix of a bilinear form.
struct CompiledOperator {
  /// Its vector is the matrix times the values of `operand`.
  CompiledForm action;
  Function operand;
  /// These compile when they are called: the linear form whose vector is the diagonal, and the bilinear form
  /// with both its arguments in another space.
  std::function<CompiledForm()> diagonal;
  std::function<CompiledForm(const FunctionSpace&)> in_space;
};

}  // namespace weakform
