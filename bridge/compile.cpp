#include <utility>

#include <weakform/bridge/unbound.hpp>
#include <weakform/compiler/language/check.hpp>
#include <weakform/compiler/lower.hpp>
#include <weakform/compiler/passes/linearity.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

std::shared_ptr<const Site> site_of(const SiteOn<Domain>& site, std::vector<FieldUses> coefficients) {
  std::vector<Mesh> meshes;
  std::ranges::transform(site.meshes, std::back_inserter(meshes), mesh_of);
  return make_site({mesh_of(site.over), site.measured, mesh_of(site.cells), site.candidates, meshes,
                    site.accepted, site.ambiguous, site.only_side, site.integral, site.arguments,
                    std::move(coefficients), site.point_degree, site.points});
}

/// All that lowering reads besides the integrand.
std::string details_of(const PlacedGroup& placed) {
  const IntegralGroup& group = placed.group;
  std::string details =
      concat(static_cast<int>(group.entity), ' ', group.degree, group.written.rules.signature(),
             group.written.points != nullptr, placed.domain.geometry.signature());
  for (const Element& element : placed.elements) details += ';' + element.signature();
  return details;
}

CompiledForm compile(const Form& form, bool only_diagonal) {
  CompiledForm compiled{mesh_of(form.domain()), {}, {}, true};
  for (const SymbolPtr& argument : form.arguments())
    compiled.spaces.push_back(function_space_of(argument->space()));
  const ComplexLinearity linearity = check_complex_form(form);
  compiled.complex_linear = linearity.linear;
  compiled.complex_symmetric = linearity.symmetric;

  // A plain form that has all its kernels already is made of integrals that have passed the check.
  const auto is_plain = [](const Integral& integral) {
    return !integral.integrand.is_complex() && !integral.measure.points;
  };
  bool checked = form.context().spans_meshes || !std::ranges::all_of(form.integrals(), is_plain);
  if (checked) check_form(form);
  for (const PlacedGroup& placed : place_integrals(form)) {
    // Each group has stand-ins of its own, so that subdomains share their kernels.
    Anonymiser anonymiser(placed.domain);
    IntegralGroup group = placed.group;
    const auto lower_integrand = [&](std::span<const Scalar> integrand) {
      if (!std::exchange(checked, true)) check_form(form);
      group.integrand = integrand[0];
      return lower_group(group, anonymiser.domain(), placed.elements);
    };
    auto [kernel, symmetric, fields, uses] =
        shared_kernel({{anonymiser(group.integrand)}, details_of(placed), only_diagonal}, anonymiser,
                      mesh_of(placed.domain), lower_integrand);
    compiled.symmetric = compiled.symmetric && (symmetric || (placed.site && placed.site->accepted.empty()));
    compiled.integrals.push_back({group.entity, group.tags, std::move(kernel), std::move(fields),
                                  group.imaginary,
                                  placed.site ? site_of(*placed.site, std::move(uses)) : nullptr});
  }
  // A kernel sees its test and trial functions alike even if they are on different meshes.
  compiled.symmetric =
      compiled.symmetric && (compiled.rank() < 2 || compiled.spaces[0] == compiled.spaces[1]);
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
