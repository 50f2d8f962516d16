#include <algorithm>
#include <map>

#include <weakform/compiler/emit/compiled_file.hpp>
#include <weakform/compiler/emit/print_kernel.hpp>
#include <weakform/compiler/schedule/names.hpp>

namespace weakform {
namespace {

using Members = std::map<SymbolPtr, std::string>;

std::string print_tag(const Tag& tag) {
  const auto* name = std::get_if<std::string>(&tag);
  return name ? print_string(*name) : std::to_string(std::get<int>(tag));
}

std::string print_integral(const LoweredIntegral& integral, const std::string& kernel,
                           const Members& members) {
  constexpr std::array entities{"cell", "exterior_facet", "interior_facet"};
  std::vector<std::string> tags;
  std::vector<std::string> coefficients;
  std::vector<std::string> constants;
  std::ranges::transform(integral.tags, std::back_inserter(tags), print_tag);
  for (const SymbolPtr& symbol : integral.integrand.coefficients) {
    const std::string& name = members.at(symbol);
    coefficients.push_back(concat("GeneratedForm::given(\"", name, "\", ", name, ", ",
                                  symbol->element.value().signature(), ")"));
  }
  for (const SymbolPtr& symbol : integral.integrand.constants) {
    const std::string& name = members.at(symbol);
    constants.push_back(
        concat("GeneratedForm::given(\"", name, "\", ", name, ", {", join(symbol->shape), "})"));
  }
  std::vector<std::string> pairs;
  const std::optional<FieldPairs> fields = joined_fields(integral.integrand);
  for (const auto& [test, trial] : fields.value_or(FieldPairs()))
    pairs.push_back(concat("{", test, ", ", trial, "}"));
  constexpr std::string_view next = ",\n           ";
  return concat("        {weakform::Entity::", entities.at(static_cast<int>(integral.integrand.entity)),
                ",\n         {", join(tags), "},\n         {GeneratedForm::kernel(\"", kernel,
                "\"),\n          {", join(coefficients, next), "},\n          {", join(constants, next), "}}",
                fields ? concat(",\n         weakform::FieldPairs{", join(pairs), "}") : "", "},\n");
}

std::string print_form(const LoweredForm& lowered, const Linkage& linkage) {
  const auto& [name, form, integrals, kernel_names] = lowered;
  std::string text;
  std::vector<std::string> sources;
  for (const LoweredIntegral& integral : integrals) {
    for (const std::string& source : quote_sources(integral)) {
      if (std::ranges::count(sources, source) == 0)
        text += print_comment(sources.emplace_back(source), "/// ");
    }
  }
  text += concat("struct ", name, " : weakform::GeneratedForm {\n");

  Members members;
  std::set<std::string> taken{name};
  for (const Kind kind : {Kind::coefficient, Kind::constant}) {
    for (const SymbolPtr& symbol : form.symbols(kind)) {
      std::string member = member_name(symbol->name);
      while (!taken.insert(member).second) member += "_";
      members[symbol] = member;
      const std::string what = symbol->element         ? symbol->element->name()
                               : symbol->shape.empty() ? "A scalar"
                                                       : "Of shape " + describe(symbol->shape);
      text += concat(print_comment(what + ".", "  /// "),
                     "  weakform::", symbol->element ? "CoefficientValue " : "ConstantValue ", member, ";\n");
    }
  }

  std::vector<std::string> elements;
  for (const SymbolPtr& argument : form.arguments())
    elements.push_back(argument->element.value().signature());
  const Domain& domain = form.domain();
  text += concat(members.empty() ? "" : "\n",
                 "  /// From a mesh, or from the space of its arguments, or from those of its test and trial "
                 "functions.\n",
                 "  template <class... Where>\n  explicit ", name,
                 "(const Where&... where)\n      : GeneratedForm({.name = \"", identifier(linkage.stem),
                 "::", name, "\",\n",
                 "                       .geometry = Element::geometry(Cell::", name_of(domain.cell()), ", ",
                 domain.degree(), ", ", domain.gdim(), "),\n                       .elements = {",
                 join(elements, ",\n                                    "),
                 "},\n                       .symmetric = ", is_symmetric(integrals) ? "true" : "false",
                 ",\n                       .host = ", linkage.symbol(Backend::openmp),
                 ",\n                       .device = ", linkage.symbol(Backend::cuda),
                 ",\n                       .kokkos = ", linkage.symbol(Backend::kokkos),
                 "},\n                      where...) {}\n\n",
                 "  operator weakform::CompiledForm() const {\n    return GeneratedForm::with({\n");
  for (std::size_t k = 0; k < integrals.size(); ++k) {
    text += print_integral(integrals[k], concat(kernel_names[k], "_", linkage.version), members);
  }
  return text + "    });\n  }\n};\n\n";
}

}  // namespace

std::string print_header(const std::vector<LoweredForm>& forms, const Linkage& linkage) {
  const std::string scope = identifier(linkage.stem);
  std::string text =
      concat("#pragma once\n\n#include <weakform/runtime/assembly/generated_form.hpp>\n\n",
             "// The kernels for each target, if the application has them.\n",
             "extern \"C\" [[gnu::weak]] const weakform::kernel::NamedLoop ", linkage.symbol(Backend::openmp),
             "[];\n", "extern \"C\" [[gnu::weak]] const unsigned char ", linkage.symbol(Backend::cuda),
             "[];\n", "extern \"C\" [[gnu::weak]] const weakform::kernel::KokkosLoop ",
             linkage.symbol(Backend::kokkos), "[];\n\nnamespace ", scope, " {\n\n");
  for (const LoweredForm& form : forms) text += print_form(form, linkage);
  return concat(text, "}  // namespace ", scope, "\n");
}

}  // namespace weakform
