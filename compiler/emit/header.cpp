#include <algorithm>
#include <map>

#include <weakform/compiler/emit/compiled_file.hpp>
#include <weakform/compiler/emit/print_kernel.hpp>
#include <weakform/compiler/emit/print_scalar.hpp>
#include <weakform/compiler/schedule/names.hpp>

namespace weakform {
namespace {

using Members = std::map<SymbolPtr, std::string>;

template <class Items, class Print>
std::string print_list(const Items& items, Print print) {
  std::vector<std::string> texts;
  std::ranges::transform(items, std::back_inserter(texts), print);
  return concat("{", join(texts), "}");
}

std::string print_tag(const Tag& tag) {
  const auto* name = std::get_if<std::string>(&tag);
  return name ? print_string(*name) : std::to_string(std::get<int>(tag));
}

std::string print_entity(Entity entity) {
  constexpr std::array entities{"cell", "exterior_facet", "interior_facet"};
  return concat("weakform::Entity::", entities.at(static_cast<int>(entity)));
}

/// As a SubmeshPath.
std::string print_path(const Domain& domain) {
  std::vector<std::string> steps;
  for (const Domain* mesh = &domain; mesh->parent; mesh = mesh->parent.get())
    steps.insert(
        steps.begin(),
        concat("weakform::SubmeshStep{",
               print_entity(mesh->tdim() < mesh->parent->tdim() ? Entity::exterior_facet : Entity::cell),
               ", ", print_list(mesh->tags, print_tag), "}"));
  return concat("weakform::SubmeshPath{", join(steps), "}");
}

/// The mesh of a space, or that of each of its parts.
std::string print_homes(const Symbol& symbol) {
  std::vector<Domain> homes{symbol.domain.value()};
  if (!symbol.field_domains.empty()) homes.clear();
  for (int field = 0; field < std::ssize(symbol.field_domains); ++field)
    if (symbol.element.value().path_to(field)[0] == std::ssize(homes))
      homes.push_back(symbol.field_domains[field]);
  return "weakform::Homes" + print_list(homes, print_path);
}

std::string print_uses(const FieldUses& uses) {
  return "weakform::FieldUses" + print_list(uses, [](const FieldUse& use) {
           return concat(std::boolalpha, "{", use.field, ", ", use.first, ", ", use.second, "}");
         });
}

std::string print_site(const SiteOn<Domain>& site, const std::vector<FieldUses>& coefficients,
                       const std::string& points) {
  const auto mesh = [](const Domain& domain) {
    return concat("GeneratedForm::mesh(", print_path(domain), ")");
  };
  const auto optional = [](std::optional<int> number) {
    return number ? std::to_string(*number) : "std::nullopt";
  };
  const std::vector<std::string> members{mesh(site.over),
                                         print_entity(site.measured),
                                         mesh(site.cells),
                                         print_entity(site.candidates),
                                         print_list(site.meshes, mesh),
                                         concat("{", join(site.accepted), "}"),
                                         concat("{", join(site.ambiguous), "}"),
                                         optional(site.only_side),
                                         std::to_string(site.integral),
                                         print_list(site.arguments, print_uses),
                                         print_list(coefficients, print_uses),
                                         optional(site.point_degree),
                                         points};
  return concat("weakform::make_site({", join(members, ",\n                              "), "})");
}

std::string print_coefficient(const SymbolPtr& symbol, const Members& members) {
  if (symbol->kind == Kind::orientation)
    return concat("weakform::orientation_of(GeneratedForm::mesh(", print_path(symbol->domain.value()), "))");
  const SymbolPtr& whole = symbol->whole ? symbol->whole : symbol;
  const std::string& name = members.at(whole);
  const bool elsewhere = whole->domain.value().parent || !whole->field_domains.empty();
  return concat("GeneratedForm::given(\"", name, "\", ", name, ", ", whole->element.value().signature(),
                elsewhere ? ", " + print_homes(*whole) : "", ")");
}

/// `points` is the member that holds those of a sum over points.
std::string print_integral(const LoweredIntegral& integral, const std::string& kernel, const Members& members,
                           const std::string& points) {
  std::vector<std::string> coefficients, constants;
  std::vector<FieldUses> uses;
  for (const SymbolPtr& symbol : integral.integrand.coefficients) {
    if (symbol->kind == Kind::point_weights) continue;
    coefficients.push_back(print_coefficient(symbol, members));
    uses.push_back(fields_used(*symbol));
  }
  for (const SymbolPtr& symbol : integral.integrand.constants) {
    const std::string& name = members.at(symbol);
    constants.push_back(concat("GeneratedForm::given(\"", name, "\", ", name, ", {", join(symbol->shape), "}",
                               symbol->is_complex() ? ", true)" : ")"));
  }
  constexpr std::string_view next = ",\n           ";
  std::vector<std::string> parts{
      print_entity(integral.integrand.entity), print_list(integral.tags, print_tag),
      concat("{GeneratedForm::kernel(\"", kernel, "\"),\n          {", join(coefficients, next),
             "},\n          {", join(constants, next), "}}")};
  const std::optional<FieldPairs> fields = joined_fields(integral.integrand);
  if (fields)
    parts.push_back("weakform::FieldPairs" +
                    print_list(*fields, [](const auto& pair) { return concat("{", join(pair), "}"); }));
  if (integral.imaginary || integral.site) {
    parts.resize(4, "std::nullopt");
    parts.emplace_back(integral.imaginary ? "true" : "false");
  }
  if (integral.site) parts.push_back(print_site(*integral.site, uses, points));
  return concat("        {", join(parts, ",\n         "), "},\n");
}

/// What a Definition has beyond that of a real form on one mesh.
std::string print_extras(const LoweredForm& lowered) {
  const Form& form = lowered.form;
  constexpr std::string_view next = ",\n                       .";
  std::string text;
  if (lowered.linearity.linear) text += concat(next, "complex_linear = true");
  if (lowered.linearity.symmetric) text += concat(next, "complex_symmetric = true");
  if (!form.context().spans_meshes && !form.domain().parent) return text;
  return concat(text, next, "home = ", print_path(form.domain()), next,
                "homes = ", print_list(form.arguments(), [](const SymbolPtr& argument) {
                  return print_homes(*argument);
                }));
}

std::string print_form(const LoweredForm& lowered, const Linkage& linkage) {
  const auto& [name, form, integrals, kernel_names, linearity] = lowered;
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
      const std::string what = symbol->element ? symbol->element->name()
                               : symbol->shape.empty()
                                   ? (symbol->is_complex() ? "A complex number" : "A scalar")
                                   : "Of shape " + describe(symbol->shape);
      text += concat(print_comment(what + ".", "  /// "),
                     "  weakform::", symbol->element ? "CoefficientValue " : "ConstantValue ", member, ";\n");
    }
  }

  std::map<std::vector<double>, std::string> points;
  for (const LoweredIntegral& integral : integrals) {
    if (!integral.site || !integral.site->points || points.contains(*integral.site->points)) continue;
    std::string& member = points[*integral.site->points] = "points";
    while (!taken.insert(member).second) member += "_";
    text += concat(
        "  /// The coordinates of each point of dP.\n  std::vector<double> ", member,
        print_list(*integral.site->points, [](double x) { return print_number(x, Precision::full); }), ";\n");
  }

  std::vector<std::string> elements;
  for (const SymbolPtr& argument : form.arguments())
    elements.push_back(argument->element.value().signature());
  const Domain& domain = form.domain().root();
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
                 print_extras(lowered), "},\n                      where...) {}\n\n",
                 "  operator weakform::CompiledForm() const {\n    return GeneratedForm::with({\n");
  for (std::size_t k = 0; k < integrals.size(); ++k) {
    const auto& site = integrals[k].site;
    text += print_integral(integrals[k], concat(kernel_names[k], "_", linkage.version), members,
                           site && site->points ? points.at(*site->points) : "std::nullopt");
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
