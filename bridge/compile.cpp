#include <utility>

#include <weakform/bridge/unbound.hpp>
#include <weakform/compiler/language/check.hpp>
#include <weakform/compiler/lower.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

CompiledForm compile(const Form& form, bool only_diagonal) {
  CompiledForm compiled{mesh_of(form.domain()), {}, {}, true};
  const std::vector<Element> elements = elements_of_arguments(form);
  std::string signatures = form.domain().geometry.signature();
  for (const SymbolPtr& argument : form.arguments()) {
    compiled.spaces.push_back(function_space_of(argument->space()));
    signatures += concat(';', static_cast<int>(argument->kind), argument->element.value().signature());
  }

  // A form that has all its kernels already is made of integrals that have passed the check.
  bool checked = false;
  for (const IntegralGroup& group : group_integrals(form)) {
    // Each group has stand-ins of its own, so that subdomains share their kernels.
    Anonymiser anonymiser(form.domain());
    const std::string details = concat(static_cast<int>(group.entity), ' ', group.degree, ' ', signatures);
    const auto lower_integrand = [&](std::span<const Scalar> integrand) {
      if (!std::exchange(checked, true)) check_form(form);
      return lower_group({group.entity, {}, group.degree, integrand[0]}, anonymiser.domain(), elements);
    };
    auto [kernel, symmetric, fields] = shared_kernel({{anonymiser(group.integrand)}, details, only_diagonal},
                                                     anonymiser, compiled.mesh, lower_integrand);
    compiled.integrals.push_back({group.entity, group.tags, std::move(kernel), std::move(fields)});
    compiled.symmetric = compiled.symmetric && symmetric;
  }
  return compiled;
}

}  // namespace

CompiledForm compile(const Form& form) {
  if (!form.memo().has_value()) form.memo() = compile(form, false);
  return std::any_cast<CompiledForm>(form.memo());
}

CompiledForm compile_diagonal(const Form& a) {
  CompiledForm diagonal = compile(a, true);
  if (diagonal.rank() != 2 || diagonal.spaces[0] != diagonal.spaces[1]) {
    throw FormError("only a bilinear form with its test and trial functions in one space has a diagonal.");
  }
  diagonal.spaces.pop_back();
  return diagonal;
}

}  // namespace weakform
