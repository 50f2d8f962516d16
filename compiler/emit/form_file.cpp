#include <weakform/compiler/emit/form_file.hpp>

#include <algorithm>
#include <filesystem>

#include <weakform/compiler/emit/compiled_file.hpp>
#include <weakform/compiler/emit/print_kernel.hpp>
#include <weakform/compiler/emit/target.hpp>
#include <weakform/compiler/language/check.hpp>
#include <weakform/core/error.hpp>
#include <weakform/core/names.hpp>

namespace weakform {
namespace {

void name_the_nameless(const Form& form) {
  for (const Kind kind : {Kind::coefficient, Kind::constant}) {
    for (int n = 0; const SymbolPtr& symbol : form.symbols(kind)) {
      if (symbol->name.empty()) symbol->name = concat(kind == Kind::constant ? "c" : "w", n);
      ++n;
    }
  }
}

std::string print_kernels(const std::vector<LoweredForm>& forms, const Target& target, bool comments) {
  std::vector<std::string> kernels;
  for (const LoweredForm& form : forms) {
    for (std::size_t k = 0; k < form.integrals.size(); ++k) {
      std::string text;
      for (const std::string& source : quote_sources(form.integrals[k])) text += print_comment(source);
      text += print_comment(describe(form.integrals[k]));
      kernels.push_back(
          (comments ? text : "") +
          print_kernel(schedule_loops(form.integrals[k].integrand, target.budget), form.kernel_names[k]));
    }
  }
  return join(kernels, "\n");
}

}  // namespace

LoweredForm lower(const NamedForm& named, const Trace& trace) {
  check_form(named.form, named.name);
  if (named.form.integrals().empty()) throw FormError("form `", named.name, "` has no integrals.");
  const ComplexLinearity linearity = check_complex_form(named.form, named.name);
  name_the_nameless(named.form);
  LoweredForm lowered{member_name(named.name), named.form, lower(named.form, trace), {}, linearity};

  Names names;
  for (const LoweredIntegral& integral : lowered.integrals) {
    constexpr std::array entities{"cell", "boundary", "interior"};
    lowered.kernel_names.push_back(
        names.take(concat(named.name, "_", entities.at(static_cast<int>(integral.integrand.entity)))));
  }
  return lowered;
}

std::string Linkage::symbol(Backend target) const {
  return identifier(concat("weakform_", stem, "_", name_of(target)));
}

std::vector<std::string> quote_sources(const LoweredIntegral& integral) {
  std::vector<std::string> lines;
  for (const auto& [file, line, text] : integral.sources) {
    if (!file.empty())
      lines.push_back(concat(std::filesystem::path(file).filename().string(), ":", line,
                             text.empty() ? "" : "   ", text));
  }
  return lines;
}

std::string describe(const LoweredIntegral& integral) {
  const ReferenceIntegrand& integrand = integral.integrand;
  constexpr std::array plurals{"intervals", "triangles", "quadrilaterals", "tetrahedra", "hexahedra"};
  constexpr std::array entities{"", "exterior facets of ", "interior facets of "};
  std::vector<std::string> elements;
  for (const Element& element : integrand.elements) {
    if (elements.empty() || element != integrand.elements[0]) elements.push_back(element.name());
  }
  std::vector<std::string> tags;
  std::ranges::transform(integral.tags, std::back_inserter(tags),
                         [](const Tag& tag) { return describe(tag); });
  return concat(elements.empty() ? "A functional" : join(elements, " by "), " on ",
                entities.at(static_cast<int>(integrand.entity)),
                integrand.domain.affine()       ? "affine "
                : integrand.domain.degree() > 1 ? "curved "
                                                : "",
                plurals.at(static_cast<int>(integrand.domain.cell())),
                tags.empty() ? "" : ", where tagged " + join(tags, " or "),
                integral.site && integral.site->point_degree
                    ? ", at points"
                    : ", with " + Rule{integrand.quadrature_degree.value(), integrand.scheme}.name(),
                ".");
}

std::vector<EmittedFile> emit(const FormFile& file, Backend backend, std::optional<Strategy> only) {
  if (only) require_support(backend, *only);
  std::vector<LoweredForm> forms;
  Names kernel_names;
  for (const NamedForm& named : file.forms) {
    for (std::string& name : forms.emplace_back(lower(named)).kernel_names) name = kernel_names.take(name);
  }
  const auto hash = std::hash<std::string>{}(print_kernels(forms, openmp_target, false));
  const Linkage linkage{file.stem, concat(std::hex, (hash >> 40) | 0x100000U)};
  // One program may link the C++ of both targets, whose kernels differ.
  const std::string scope = identifier(file.stem + (backend == Backend::kokkos ? "_kokkos" : "_forms"));

  std::vector<EntryPoint> entries;
  for (const LoweredForm& form : forms) {
    for (const std::string& kernel : form.kernel_names) {
      for (int s = 0; s < num_strategies; ++s) {
        const auto strategy = static_cast<Strategy>(s);
        if (only.value_or(strategy) != strategy || !supports(backend, strategy)) continue;
        entries.push_back({concat(kernel, "_", linkage.version, "_", name_of(strategy)),
                           concat(scope, "::", kernel, "::Kernel"), strategy});
      }
    }
  }
  const Target& target = target_for(backend);
  const std::string notice = print_comment(
      concat("Generated by weakform from the form file \"", file.stem, "\". Edit that, not this."));
  return {{file.stem + ".hpp", notice + print_header(forms, linkage)},
          {concat(file.stem, target.extension),
           notice + print_source(target, scope, print_kernels(forms, target, true), entries,
                                 linkage.symbol(backend))}};
}

}  // namespace weakform
