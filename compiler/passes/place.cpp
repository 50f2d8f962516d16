#include <weakform/compiler/passes/place.hpp>

#include <algorithm>

#include <weakform/compiler/language/check.hpp>
#include <weakform/compiler/language/meshes.hpp>
#include <weakform/compiler/passes/point_values.hpp>
#include <weakform/compiler/passes/views.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

/// Each has four ways to lie around a facet.
constexpr std::size_t most_meshes = 6;
constexpr unsigned first_side = 1, second_side = 2, both_sides = 3;

std::vector<Terminal> terminals_of(std::span<const Scalar> roots) {
  std::vector<Terminal> terminals;
  for (const Scalar& node : post_order(roots))
    if (node.terminal() && node.terminal()->symbol->kind != Kind::constant)
      terminals.push_back(*node.terminal());
  return terminals;
}

bool is_coordinate(const Terminal& terminal) {
  return terminal.symbol->kind == Kind::coordinate && terminal.order() == 0 && !terminal.pin;
}

/// The integrand at interior facets, for each way in which the site's meshes can lie around one.
class SideChooser {
 public:
  SideChooser(const IntegralGroup& group, const SiteOn<Domain>& site)
      : group_(group), site_(site), terminals_(terminals_of({&group.integrand, 1})) {}

  /// Whether the integral covers such a facet. If so, this is set up for it.
  bool covers(Presence presence) {
    presence_ = presence;
    const auto is_there = [&](const Domain& mesh) {
      return mesh.is_of_facets() ? sides_of(mesh) == both_sides : sides_of(mesh) != 0;
    };
    if (!std::ranges::all_of(site_.meshes, is_there)) return false;
    const unsigned of_measure = sides_of(site_.over);
    if ((of_measure == both_sides) == (site_.measured == Entity::exterior_facet)) return false;
    home_ = of_measure;
    // The sides are named so that each function is where the integrand asks for it, if they can be.
    for (const bool flipped : {false, true}) {
      flipped_ = flipped;
      const auto holds = [&](const auto& place) {
        return place.second == Side::none || (sides_of(place.first) & named(place.second)) != 0;
      };
      if (std::ranges::all_of(group_.written.within, holds)) return true;
    }
    return false;
  }

  [[nodiscard]] bool is_ambiguous() const {
    return std::ranges::any_of(terminals_, [&](const Terminal& t) {
      return sides_for(t) == both_sides && !is_on_facets(t) && !same_on_both_sides(t);
    });
  }

  /// The one side that has all that the integrand reads, if there is such.
  [[nodiscard]] std::optional<int> only_side() const {
    unsigned common = both_sides;
    for (const Terminal& terminal : terminals_) common &= sides_for(terminal);
    return common == 0 ? std::nullopt : std::optional(common == second_side ? 1 : 0);
  }

  [[nodiscard]] Scalar integrand() const {
    const bool one_sided = only_side().has_value();
    return rewrite_terminals([&](Terminal terminal) -> Scalar {
      if (terminal.symbol->kind == Kind::constant) return terminal;
      terminal.side = !one_sided && sides_for(terminal) == second_side ? Side::minus : Side::none;
      return terminal;
    })(group_.integrand);
  }

 private:
  static bool is_on_facets(const Terminal& terminal) { return domain_of(terminal).is_of_facets(); }
  [[nodiscard]] unsigned named(Side side) const {
    return (side == Side::plus) != flipped_ ? first_side : second_side;
  }

  [[nodiscard]] unsigned sides_of(const Domain& mesh) const {
    const auto found = std::ranges::find(site_.meshes, mesh);
    return found == site_.meshes.end() ? both_sides
                                       : presence_ >> 2 * (found - site_.meshes.begin()) & both_sides;
  }

  /// Those from which it may be read.
  [[nodiscard]] unsigned sides_for(const Terminal& terminal) const {
    if (is_on_facets(terminal)) return both_sides;
    if (terminal.side != Side::none) return named(terminal.side);
    const unsigned present = is_coordinate(terminal) ? both_sides : sides_of(domain_of(terminal));
    return (present & home_) != 0 ? present & home_ : present;
  }

  const IntegralGroup& group_;
  const SiteOn<Domain>& site_;
  std::vector<Terminal> terminals_;
  Presence presence_ = 0;
  /// The sides that the measure's mesh has.
  unsigned home_ = both_sides;
  bool flipped_ = false;
};

class Placer {
 public:
  Placer(const Form& form, std::vector<PlacedGroup>& placed)
      : form_(form), arguments_(form.arguments()), placed_(placed) {}

  void place(const IntegralGroup& group, int number) {
    const Measure& measure = group.written;
    const Domain& over = measure.domain ? *measure.domain : form_.domain();
    SiteOn<Domain> site{.over = over,
                        .measured = group.entity,
                        .cells = over,
                        .candidates = group.entity,
                        .integral = number};
    const std::vector<Terminal> terminals = terminals_of({&group.integrand, 1});
    const auto is_at_home = [&](const Terminal& t) { return is_coordinate(t) || domain_of(t) == over; };
    if (measure.within.empty() && std::ranges::all_of(terminals, is_at_home))
      return on_own_mesh(group, site, terminals);

    site.cells = over.root();
    if (over.parent) site.meshes.push_back(over);
    for (const auto& [mesh, side] : measure.within)
      if (std::ranges::count(site.meshes, mesh) == 0) site.meshes.push_back(mesh);
    require_meeting(group, site);
    if (group.entity == Entity::cell && !over.is_of_facets()) return on_one_side(group, site);
    if (group.entity != Entity::interior_facet) {
      site.candidates = Entity::exterior_facet;
      on_one_side(group, site);
    }
    site.candidates = Entity::interior_facet;
    if (group.entity != Entity::exterior_facet || over.parent) between_cells(group, site);
  }

 private:
  static void require_meeting(const IntegralGroup& group, const SiteOn<Domain>& site) {
    const auto fail = [&](const Fault& fault) { refuse(fault, group.sources.at(0)); };
    if (site.meshes.size() > most_meshes)
      fail({concat("has an integral that joins over ", most_meshes, " submeshes"), "Split it."});
    if (site.over.is_of_facets() && (group.entity != Entity::cell || group.written.points))
      fail({"has functions of other meshes in an integral over the facets or points of a submesh of facets",
            "Interpolate them onto that submesh first."});
    if (!site.over.is_of_facets() && group.entity == Entity::cell &&
        std::ranges::any_of(site.meshes, &Domain::is_of_facets))
      fail({"uses a function that lives on facets within cells",
            "Integrate it over ds or dS, or over dx of its own submesh."});
  }

  void on_own_mesh(const IntegralGroup& group, const SiteOn<Domain>& site,
                   const std::vector<Terminal>& terminals) {
    const auto is_plain = [&](const SymbolPtr& symbol) {
      return symbol->field_domains.empty() &&
             (symbol->domain == site.over || symbol->kind == Kind::coordinate);
    };
    if (group.written.points || site.over != form_.domain() || !std::ranges::all_of(arguments_, is_plain) ||
        !std::ranges::all_of(terminals, is_plain, &Terminal::symbol))
      return add(group, group.entity, group.integrand, site);
    PlacedGroup& ordinary = placed_.emplace_back(PlacedGroup{group, site.over, elements_of_arguments(form_)});
    ordinary.group.integrand = rewrite_terminals([&](Terminal terminal) -> Scalar {
      if (terminal.symbol->kind == Kind::coordinate)
        terminal.symbol = geometry_symbol(Kind::coordinate, site.over);
      return terminal;
    })(group.integrand);
  }

  /// Cells or exterior facets.
  void on_one_side(const IntegralGroup& group, SiteOn<Domain> site) {
    for (std::size_t m = 0; m < site.meshes.size(); ++m)
      site.accepted[0] |= (site.meshes[m].is_of_facets() ? both_sides : first_side) << 2 * m;
    add(group, site.candidates, group.integrand, site);
  }

  void between_cells(const IntegralGroup& group, SiteOn<Domain> site) {
    SideChooser sides(group, site);
    std::vector<std::pair<Scalar, SiteOn<Domain>>> ways;
    site.accepted.clear();
    SiteOn<Domain> refused = site;
    for (Presence presence = 0; presence < 1U << 2 * site.meshes.size(); ++presence) {
      if (!sides.covers(presence)) continue;
      if (sides.is_ambiguous()) {
        refused.ambiguous.push_back(presence);
        continue;
      }
      const Scalar integrand = sides.integrand();
      site.only_side = sides.only_side();
      auto way = std::ranges::find_if(ways, [&](const auto& known) {
        return known.first == integrand && known.second.only_side == site.only_side;
      });
      if (way == ways.end()) way = ways.emplace(way, integrand, site);
      way->second.accepted.push_back(presence);
    }
    if (!refused.ambiguous.empty()) add(group, Entity::interior_facet, 0.0, refused);
    for (const auto& [integrand, where] : ways)
      add(group, where.only_side ? Entity::exterior_facet : Entity::interior_facet, integrand, where);
  }

  void add(IntegralGroup group, Entity entity, const Scalar& integrand, SiteOn<Domain> site) {
    if (integrand.is(0) && site.ambiguous.empty()) return;
    const Views views({&integrand, 1}, site.cells);
    group.entity = entity;
    group.integrand = views(integrand);
    std::vector<Element> elements;
    for (const SymbolPtr& argument : integrand.is(0) ? std::vector<SymbolPtr>() : arguments_) {
      elements.push_back(views.of(argument)->element.value());
      site.arguments.push_back(views.of(argument)->fields);
    }
    if (group.written.points) {
      site.point_degree = group.degree = degree_for_points(group.integrand, site.cells);
      site.points = *group.written.points;
    }
    placed_.push_back({std::move(group), site.cells, std::move(elements), site});
  }

  const Form& form_;
  std::vector<SymbolPtr> arguments_;
  std::vector<PlacedGroup>& placed_;
};

}  // namespace

std::vector<PlacedGroup> place_integrals(const Form& form) {
  std::vector<PlacedGroup> placed;
  Placer placer(form, placed);
  const std::vector<Element> elements = elements_of_arguments(form);
  for (int number = 0; const IntegralGroup& group : group_integrals(form)) {
    if (form.context().spans_meshes || group.written.points)
      placer.place(group, number++);
    else
      placed.push_back({group, form.domain(), elements});
  }
  return placed;
}

std::vector<Scalar> place_pointwise(std::span<const Scalar> components, const Domain& domain) {
  for (const Terminal& terminal : terminals_of(components)) {
    const Domain& own = domain_of(terminal);
    if (own != domain && !is_coordinate(terminal) && (own.is_of_facets() || domain.is_of_facets()))
      throw FormError("an expression of ", describe(*terminal.symbol),
                      " cannot be interpolated between a mesh and a submesh of facets. ",
                      "Project it, or interpolate it on its own mesh and then interpolate that function.");
  }
  const Views views(components, domain);
  std::vector<Scalar> placed;
  std::ranges::transform(components, std::back_inserter(placed), std::cref(views));
  return placed;
}

FieldUses fields_used(const Symbol& coefficient) {
  FieldUses all;
  for (int field = 0; field < std::ssize(coefficient.element.value().fields()); ++field)
    all.push_back({field});
  return coefficient.whole ? coefficient.fields : all;
}

}  // namespace weakform
