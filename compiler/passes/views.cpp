#include <weakform/compiler/passes/views.hpp>

#include <algorithm>

#include <weakform/core/error.hpp>

namespace weakform {
namespace {

bool has_fields(const Symbol& symbol) { return symbol.is_argument() || symbol.kind == Kind::coefficient; }

int field_of(const Terminal& terminal) {
  return source_of(terminal.symbol->element.value(), terminal.symbol->domain.value().gdim(),
                   terminal.component)
      .field;
}

void add_use(FieldUses& uses, int field, Side side) {
  auto use = std::ranges::lower_bound(uses, field, {}, &FieldUse::field);
  if (use == uses.end() || use->field != field) use = uses.insert(use, {field, false, false});
  (side == Side::minus ? use->second : use->first) = true;
}

/// What a cell of a mesh of facets is to the cell that it bounds.
Kind seen_from_cell(const Terminal& terminal) {
  switch (terminal.symbol->kind) {
    case Kind::coordinate:
      if (terminal.order() == 0) return Kind::coordinate;
      break;
    case Kind::cell_volume: return Kind::facet_area;
    case Kind::cell_diameter: return Kind::facet_diameter;
    case Kind::min_cell_edge: return Kind::min_facet_edge;
    case Kind::max_cell_edge: return Kind::max_facet_edge;
    case Kind::jacobian_determinant: return Kind::facet_jacobian_determinant;
    default: break;
  }
  throw FormError(terminal.order() > 0 ? "a derivative of " : "", describe(*terminal.symbol),
                  " of a submesh of facets cannot stand in one integral with functions of cells. Use the "
                  "parent mesh's FacetNormal or FacetJacobian.");
}

}  // namespace

Views::Views(std::span<const Scalar> roots, Domain domain) : domain_(std::move(domain)) {
  std::map<SymbolPtr, FieldUses> uses;
  for (const Scalar& node : post_order(roots)) {
    const Terminal* terminal = node.terminal();
    if (!terminal || !has_fields(*terminal->symbol)) continue;
    const Symbol& symbol = *terminal->symbol;
    // Arguments of one space get one view, so that a symmetric integrand stays so.
    std::vector<SymbolPtr> sharing{terminal->symbol};
    if (symbol.is_argument())
      sharing = {argument_symbol(symbol.space(), 0), argument_symbol(symbol.space(), 1)};
    for (const SymbolPtr& user : sharing)
      for (int field = 0; field < std::ssize(symbol.element.value().fields()); ++field)
        if (symbol.field_domains.empty() || field == field_of(*terminal))
          add_use(uses[user], field, terminal->side);
  }
  // Only a matrix with one space on both sides may be taken for symmetric.
  const bool two_spaces =
      std::ranges::count(uses, Kind::trial_function, [](const auto& use) { return use.first->kind; }) > 1;
  for (auto& [symbol, fields] : uses)
    views_[symbol] =
        view_symbol(symbol, domain_, std::move(fields), two_spaces && symbol->kind == Kind::trial_function);
}

Scalar Views::operator()(const Scalar& scalar) const {
  return rewrite_terminals([this](const Terminal& terminal) -> Scalar { return moved(terminal); })(scalar);
}

Terminal Views::moved(Terminal terminal) const {
  const SymbolPtr symbol = terminal.symbol;
  if (symbol->kind == Kind::constant) return terminal;
  const bool of_facets = domain_of(terminal).tdim() < domain_.tdim();
  if (!has_fields(*symbol)) {
    if (domain_of(terminal).tdim() > domain_.tdim() && (terminal.pin || symbol->kind != Kind::coordinate))
      throw FormError(describe(*symbol), " of a mesh's cells has no value on a submesh of its facets alone.");
    terminal.symbol = geometry_symbol(of_facets ? seen_from_cell(terminal) : symbol->kind, domain_);
    if (of_facets && terminal.pin) terminal.pin->on_facet = true;
    return terminal;
  }
  if (of_facets &&
      (basis_of(terminal).mapping != Mapping::identity || (terminal.order() > 1 && !domain_.affine())))
    throw FormError("beside functions of cells, ", describe(*symbol), " on a submesh of facets cannot have ",
                    terminal.order() > 1 ? "second derivatives unless the cells are straight simplices."
                                         : "a Piola-mapped element.");
  const SymbolPtr& view = of(symbol);
  const std::vector<Field>& fields = symbol->element.value().fields();
  for (int f = field_of(terminal) - 1; f >= 0; --f)
    if (std::ranges::count(view->fields, f, &FieldUse::field) == 0)
      terminal.component -= size_of(fields[f].value_shape(domain_.gdim()));
  terminal.symbol = view;
  return terminal;
}

}  // namespace weakform
