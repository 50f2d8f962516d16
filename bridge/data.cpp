#include <weakform/bridge/bridge.hpp>
#include <weakform/compiler/language/operators.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

constexpr std::string_view use_a_real_mesh =
    "Use read_mesh or a built-in mesh, or compile the file with `weakform compile`.";

template <class Data>
Data attached(const Attachment& attachment, std::string_view what, std::string_view advice) {
  if (const auto* data = std::any_cast<Data>(&attachment.handle)) return *data;
  throw FormError(what, " is abstract, as in a form file, and has no data to assemble with. ", advice);
}

Attachment attachment_of(const FunctionSpace& whole) { return {&whole.dofmap(), whole}; }

}  // namespace

Domain as_domain(const Mesh& mesh) {
  Domain domain(mesh.geometry(), {mesh.identity(), mesh});
  domain.space_of = [](const Domain& on, const Element& element) {
    return attachment_of({mesh_of(on), element});
  };
  domain.may_be_periodic = mesh.is_periodic();
  if (mesh.parent()) domain.parent = std::make_shared<const Domain>(as_domain(*mesh.parent()));
  return domain;
}

Space as_space(const FunctionSpace& space) {
  Space result{as_domain(space.mesh()), space.element(),
               attachment_of(space.path().empty() ? space : space.collapse())};
  for (int field = 0; space.spans_meshes() && field < std::ssize(space.element().fields()); ++field)
    result.field_domains.push_back(as_domain(space.field(field).mesh()));
  return result;
}

Expr as_expr(const Function& function) {
  const Function whole = function.whole();
  Expr e(coefficient_symbol(as_space(whole.space()), {whole.identity(), whole}, whole.name()));
  for (const int i : function.space().path())
    e = i == FunctionSpace::real_step ? real(e) : i == FunctionSpace::imaginary_step ? imag(e) : e.sub(i);
  return e;
}

Expr as_expr(const Constant& constant) {
  const std::optional<Mesh>& mesh = constant.mesh();
  return Expr(constant_symbol(mesh ? std::optional(as_domain(*mesh)) : std::nullopt, constant.shape(),
                              {constant.identity(), constant}, {}, constant.is_complex()));
}

Mesh mesh_of(const Domain& domain) { return attached<Mesh>(domain.mesh, "the mesh", use_a_real_mesh); }

FunctionSpace function_space_of(const Space& space) {
  return attached<FunctionSpace>(space.data, "the mesh", use_a_real_mesh);
}

Function function_of(const Symbol& coefficient) {
  return attached<Function>(coefficient.data, describe(coefficient), "Use a Function.");
}

Constant constant_of(const Symbol& constant) {
  return attached<Constant>(constant.data, describe(constant), "Give it a value, as in Constant(mesh, 1.0).");
}

}  // namespace weakform
