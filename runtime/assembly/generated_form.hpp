// What the headers from `weakform compile` are written in.
#pragma once

#include <variant>

#include <weakform/runtime/assembly/assemble.hpp>
#include <weakform/runtime/space/fields.hpp>

namespace weakform {

/// The members of a generated form. One that the form needs and that was never set is a FormError with its
/// name.
using CoefficientValue = std::optional<Function>;
using ConstantValue =
    std::variant<std::monostate, double, std::complex<double>, std::vector<double>, Constant>;

/// The calls of Mesh::submesh that lead from a form file's mesh to another.
struct SubmeshStep {
  Entity taken;
  std::vector<Tag> tags;
};
using SubmeshPath = std::vector<SubmeshStep>;
/// The mesh of a space, or that of each of its parts.
using Homes = std::vector<SubmeshPath>;

/// The base of each form's type. That converts to a CompiledForm, which reads the members as they are then.
class GeneratedForm {
 public:
  [[nodiscard]] FunctionSpace test_space() const { return space(0); }
  [[nodiscard]] FunctionSpace trial_space() const { return space(1); }

 protected:
  using Cell = weakform::Cell;
  using Element = weakform::Element;
  using Scheme = weakform::Scheme;

  struct Definition {
    std::string name;
    Element geometry;
    std::vector<Element> elements;
    bool symmetric;
    /// Null for a target that the application was not built with.
    const kernel::NamedLoop* host;
    const unsigned char* device;
    const kernel::KokkosLoop* kokkos;
    bool complex_linear = false, complex_symmetric = false;
    /// That of its ordinary integrals, and those of its arguments if any is not the form file's mesh.
    SubmeshPath home = {};
    std::vector<Homes> homes = {};
  };

  GeneratedForm(Definition definition, Mesh mesh);
  GeneratedForm(const Definition& definition, const FunctionSpace& space)
      : GeneratedForm(definition, space, space) {}
  GeneratedForm(const Definition& definition, const FunctionSpace& test, const FunctionSpace& trial);

  [[nodiscard]] Function given(std::string_view name, const CoefficientValue& value, const Element& element,
                               const Homes& homes = {}) const;
  [[nodiscard]] Constant given(std::string_view name, const ConstantValue& value, const Shape& shape,
                               bool complex = false) const;
  [[nodiscard]] Mesh mesh(const SubmeshPath& path) const;
  [[nodiscard]] std::shared_ptr<KernelCode> kernel(const std::string& name) const;
  [[nodiscard]] CompiledForm with(std::vector<CompiledIntegral> integrals) const;

 private:
  [[nodiscard]] FunctionSpace space(std::size_t number) const;
  void require_element(std::string_view what, const FunctionSpace& given, const Element& element,
                       const Homes& homes) const;
  [[nodiscard]] Homes homes_of(std::size_t argument) const;

  Definition definition_;
  Mesh mesh_;
};

}  // namespace weakform
