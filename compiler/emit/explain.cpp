#include <cmath>

#include <weakform/compiler/emit/compiled_file.hpp>
#include <weakform/compiler/emit/target.hpp>

namespace weakform {
namespace {

/// The bytes of one cell's or facet's values and their numbers, as if its neighbours shared none.
struct Traffic {
  std::size_t read = 0, written = sizeof(double);
};

Traffic traffic_of(const ReferenceIntegrand& integrand) {
  const std::size_t sides = integrand.entity == Entity::interior_facet ? 2 : 1;
  Traffic traffic;
  const auto read = [&](const Element& element) {
    traffic.read += sides * element.num_dofs() * sizeof(double) +
                    sides * element.num_dofs() / element.block_size() * sizeof(Index);
  };
  read(integrand.domain.geometry);
  for (const SymbolPtr& coefficient : integrand.coefficients) read(coefficient->element.value());
  for (const Element& element : integrand.elements) traffic.written *= sides * element.num_dofs();
  return traffic;
}

}  // namespace

std::string explain(const NamedForm& named, bool passes) {
  std::string steps;
  const Trace trace = [&](std::string_view step, const std::string& result) {
    steps += concat("\nAfter ", step, ":\n", result);
  };
  const LoweredForm form = lower(named, passes ? trace : nullptr);

  constexpr std::array kinds{"functional", "linear form", "bilinear form"};
  std::string text = concat(named.name, ": ", is_symmetric(form.integrals) ? "symmetric " : "",
                            kinds.at(form.form.rank()), "\n");
  for (std::size_t k = 0; k < form.integrals.size(); ++k) {
    const ReferenceIntegrand& integrand = form.integrals[k].integrand;
    const ir::Kernel kernel = schedule_loops(integrand, openmp_target.budget);
    const bool cells = integrand.entity == Entity::cell;
    const int degree = integrand.quadrature_degree.value();
    const std::size_t points = quadrature_of(integrand).points.size();
    const Traffic traffic = traffic_of(integrand);
    std::size_t table_bytes = 0;
    for (const ir::Table& table : kernel.tables) table_bytes += table.values.size() * sizeof(double);

    text += concat("  ", form.kernel_names[k], ": ", describe(form.integrals[k]), "\n");
    for (const std::string& source : quote_sources(form.integrals[k]))
      text += concat("    source      ", source, "\n");
    text += concat("    quadrature  degree ", degree, ", ", points, points == 1 ? " point\n" : " points\n",
                   "    schedule    ", kernel.summary, "\n", "    flops       ",
                   std::llround(ir::count_flops(kernel)), cells ? " per cell\n" : " per facet\n",
                   "    bytes       ", traffic.read, " read and ", traffic.written,
                   cells ? " added per cell; " : " added per facet; ", table_bytes, " of tables\n");
  }
  return text + steps;
}

}  // namespace weakform
