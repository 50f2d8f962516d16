#include <weakform/core/element.hpp>

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include <weakform/core/error.hpp>
#include <weakform/core/family.hpp>
#include <weakform/core/serial_blas.hpp>

namespace weakform {

struct Element::State {
  std::string family;
  int degree = 0;
  std::string signature = {};
  std::vector<Field> fields = {};
  /// What a mixed element is made of.
  std::vector<Element> parts = {};
  /// What each component of a tensor is made of.
  std::optional<Element> component = {};
  /// How it is built: from a family, or by enriching these scalar or Piola-mapped elements.
  std::optional<FamilyMember> member = {};
  std::vector<Element> summands = {};
  /// What a complex element is made from.
  std::optional<Element> real = {};
  /// If it is not that of the fields.
  int block_size = 0;
};

namespace {

/// Kernels number the dofs of two cells in 16 bits.
constexpr int most_dofs = 32767;

template <class Make>
std::shared_ptr<const Basis> shared_basis(const std::string& signature, Make make) {
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<const Basis>> bases;
  const std::scoped_lock lock(mutex);
  const SerialBlas serial;
  auto found = bases.find(signature);
  if (found == bases.end()) found = bases.emplace(signature, std::make_shared<const Basis>(make())).first;
  return found->second;
}

Field single_field(std::shared_ptr<const Basis> basis) {
  return {.basis = std::move(basis), .shape = {}, .copies = 1, .copy_of = {0}};
}

std::string spell(const FamilyMember& member, const Shape& shape, bool symmetric) {
  const ElementOptions& options = member.options;
  std::vector<std::string> chosen;
  if (symmetric) chosen.emplace_back(".symmetric = true");
  if (options.discontinuous) chosen.emplace_back(".discontinuous = true");
  if (!options.lagrange_variant.empty())
    chosen.push_back(concat(".lagrange_variant = \"", options.lagrange_variant, '"'));
  if (!options.dpc_variant.empty()) chosen.push_back(concat(".dpc_variant = \"", options.dpc_variant, '"'));
  if (!options.scheme.is_default()) chosen.push_back(".scheme = " + options.scheme.signature());
  return concat("Element(\"", member.family, "\", Cell::", name_of(member.cell), ", ", member.degree,
                shape.empty() && chosen.empty() ? "" : concat(", {", join(shape), "}"),
                chosen.empty() ? "" : concat(", {", join(chosen), "}"), ")");
}

std::string spell(std::string_view constructor, const std::vector<Element>& parts) {
  std::vector<std::string_view> signatures;
  signatures.reserve(parts.size());
  for (const Element& part : parts) signatures.emplace_back(part.signature());
  return concat("Element::", constructor, "({", join(signatures), "})");
}

void require_one_cell(std::string_view kind, const std::vector<Element>& parts) {
  if (parts.empty()) throw FormError(kind, " element needs at least one part, and the list is empty.");
  for (const Element& part : parts)
    if (part.cell() != parts[0].cell())
      throw FormError("the parts of ", kind, " element must be on the same cell, but ", parts[0].name(),
                      " is on a ", name_of(parts[0].cell()), " and ", part.name(), " on a ",
                      name_of(part.cell()), ".");
}

void require_few_dofs(double count, std::string_view what) {
  if (count > most_dofs)
    throw FormError(what, " would have ", count, " dofs on each cell, and the limit is ", most_dofs, ".");
}

void require_repeatable(const Basis& basis, const Shape& shape, bool symmetric) {
  if (!basis.reference_shape.empty())
    throw FormError("the element ", basis.name, " has values of shape ", describe(basis.reference_shape),
                    " already, so it cannot be ",
                    symmetric ? "made symmetric" : "given the shape " + describe(shape),
                    ". For several such fields, use a MixedElement.");
  if (std::ranges::any_of(shape, [](int extent) { return extent < 1; }))
    throw FormError("an element cannot have the shape ", describe(shape),
                    ": each extent must be at least 1.");
  if (symmetric && (shape.size() != 2 || shape[0] != shape[1]))
    throw FormError("only a square tensor can be symmetric, and the shape is ", describe(shape), ".");
  require_few_dofs(std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies{}) * basis.size,
                   concat(basis.name, " of shape ", describe(shape)));
}

void require_summable(const Element& a, const Element& b) {
  const Field &first = a.fields()[0], &second = b.fields()[0];
  if (second.basis->global || second.basis->rule || second.complex)
    throw FormError("the element ", b.name(), " cannot be part of an enriched one.",
                    second.complex ? " Enrich real elements, and make the sum complex." : "");
  if (b.is_mixed())
    throw FormError("a mixed element cannot be enriched. Enrich its parts, and mix the results.");
  if (first.shape != second.shape || first.copies != second.copies ||
      first.basis->reference_shape != second.basis->reference_shape ||
      first.basis->mapping != second.basis->mapping)
    throw FormError("the parts of an enriched element must have the same shape and mapping, and ", a.name(),
                    " and ", b.name(), " do not. To keep them as separate fields, use a MixedElement.");
}

}  // namespace

Element::Element(std::string_view family, Cell cell, int degree, const Shape& shape,
                 const ElementOptions& options) {
  const FamilyMember member = family_member(family, cell, degree, options);
  const std::string signature = spell(member, {}, false);
  const auto basis = shared_basis(signature, [&] { return basis_of(member); });
  state_ = std::make_shared<const State>(State{.family = member.family,
                                               .degree = degree,
                                               .signature = signature,
                                               .fields = {single_field(basis)},
                                               .member = member});
  if (options.symmetric || (!shape.empty() && shape != basis->reference_shape))
    *this = repeated(shape, options.symmetric);
}

Element Element::repeated(const Shape& shape, bool symmetric) const {
  State state = *state_;
  Field& field = state.fields[0];
  require_repeatable(*field.basis, shape, symmetric);
  field.shape = shape;
  field.copy_of.resize(size_of(shape));
  for (int c = 0; c < size_of(shape); ++c) {
    const int row = std::max(c / shape.back(), c % shape.back());
    const int column = std::min(c / shape.back(), c % shape.back());
    field.copy_of[c] = symmetric ? row * (row + 1) / 2 + column : c;
  }
  field.copies = field.copy_of.back() + 1;

  state.component = *this;
  for (Element& summand : state.summands) summand = summand.repeated(shape, symmetric);
  state.signature =
      state.member ? spell(*state.member, shape, field.is_symmetric()) : spell("enriched", state.summands);
  return Element(std::make_shared<const State>(std::move(state)));
}

Element Element::mixed(const std::vector<Element>& parts) {
  require_one_cell("a mixed", parts);
  return spanning(parts);
}

Element Element::spanning(const std::vector<Element>& parts, int block_size) {
  if (std::ranges::any_of(parts, &Element::is_complex)) {
    std::vector<Element> reals;
    for (const Element& part : parts) {
      if (!part.is_complex())
        throw FormError("the parts of a mixed space are all real or all complex, and ", part.name(),
                        " is real.");
      reals.push_back(part.real());
    }
    return spanning(reals, block_size / 2).complex();
  }
  State state{.family = "Mixed", .parts = parts, .block_size = block_size};
  int dofs = 0;
  for (const Element& part : parts) {
    for (const Field& field : part.fields()) state.fields.emplace_back(field).first_dof += dofs;
    dofs += part.num_dofs();
    require_few_dofs(dofs, "this mixed element");
    state.degree = std::max(state.degree, part.degree());
  }
  const bool plain =
      block_size == 0 && std::ranges::count(parts, parts[0].cell(), &Element::cell) == std::ssize(parts);
  state.signature = spell(plain ? "mixed" : "spanning", parts);
  if (block_size > 0) state.signature.insert(state.signature.size() - 1, concat(", ", block_size));
  return Element(std::make_shared<const State>(std::move(state)));
}

Element Element::enriched(const std::vector<Element>& parts) {
  require_one_cell("an enriched", parts);
  for (const Element& part : parts) require_summable(parts[0], part);
  if (parts.size() == 1) return parts[0];

  State state{.family = "Enriched"};
  std::vector<std::shared_ptr<const Basis>> bases;
  for (const Element& part : parts) {
    state.summands.push_back(part.state_->component.value_or(part));
    state.degree = std::max(state.degree, part.degree());
    bases.push_back(part.fields()[0].basis);
  }
  state.signature = spell("enriched", state.summands);
  state.fields = {single_field(shared_basis(state.signature, [&] { return enriched_basis(bases); }))};
  const Element sum(std::make_shared<const State>(std::move(state)));
  const Field& model = parts[0].fields()[0];
  return model.shape.empty() ? sum : sum.repeated(model.shape, model.is_symmetric());
}

Element Element::geometry(Cell cell, int degree, int gdim) {
  return {"Lagrange", cell, degree, {gdim}, {.lagrange_variant = "equispaced"}};
}

Element Element::complex() const {
  if (is_complex()) return *this;
  State state = *state_;
  state.real = *this;
  state.signature += ".complex()";
  state.block_size *= 2;
  for (Field& field : state.fields) {
    field.complex = true;
    field.copies *= 2;
    field.first_dof *= 2;
    for (int& copy : field.copy_of) copy *= 2;
  }
  require_few_dofs(2.0 * num_dofs(), concat("complex ", name()));
  return Element(std::make_shared<const State>(std::move(state)));
}

Element Element::real() const { return state_->real.value_or(*this); }

Cell Element::cell() const {
  return std::ranges::max_element(fields(), {},
                                  [](const Field& field) { return dimension_of(field.basis->cell); })
      ->basis->cell;
}
bool Element::is_mixed() const { return !state_->parts.empty(); }
const std::string& Element::family() const { return state_->family; }
int Element::degree() const { return state_->degree; }
const std::vector<Field>& Element::fields() const { return state_->fields; }
int Element::num_dofs() const { return fields().back().first_dof + fields().back().num_dofs(); }
const std::string& Element::signature() const { return state_->signature; }

Shape Element::value_shape(int gdim) const {
  if (!is_mixed()) return fields()[0].value_shape(gdim);
  int size = 0;
  for (const Field& field : fields()) size += size_of(field.value_shape(gdim));
  return {size};
}

int Element::block_size() const {
  int size = state_->block_size;
  for (const Field& field : fields()) size = std::gcd(size, field.copies);
  return size;
}

bool Element::needs_signs(int gdim) const {
  return std::ranges::any_of(fields(), [&](const Field& field) { return field.basis->needs_signs(gdim); });
}

int Element::num_parts() const {
  if (is_complex()) return real().num_parts();
  return state_->component ? fields()[0].copies : static_cast<int>(state_->parts.size());
}

Element Element::part(int i) const {
  if (is_complex()) return real().part(i).complex();
  if (num_parts() == 0)
    throw FormError("the element ", name(), " has no parts. Only a mixed element, or one that was given a ",
                    "shape, has them.");
  if (i < 0 || i >= num_parts())
    throw FormError("the element ", name(), " has no part ", i, ". Its parts are numbered from 0 to ",
                    num_parts() - 1, ".");
  return state_->component ? *state_->component : state_->parts[i];
}

std::vector<int> Element::path_to(int field) const {
  if (!is_mixed()) return {};
  int i = 0;
  for (; field >= std::ssize(state_->parts[i].fields()); ++i)
    field -= static_cast<int>(state_->parts[i].fields().size());
  std::vector<int> path = state_->parts[i].path_to(field);
  path.insert(path.begin(), i);
  return path;
}

std::vector<int> Element::part_dofs(int i) const {
  std::vector<int> dofs(part(i).num_dofs());
  if (is_complex()) {
    const std::vector<int> real_dofs = real().part_dofs(i);
    for (int k = 0; k < std::ssize(dofs); ++k) dofs[k] = 2 * real_dofs[k / 2] + k % 2;
    return dofs;
  }
  int next = is_mixed() ? 0 : i;
  for (int before = 0; is_mixed() && before < i; ++before) next += part(before).num_dofs();
  const int stride = is_mixed() ? 1 : fields()[0].copies;
  for (int& dof : dofs) dof = std::exchange(next, next + stride);
  return dofs;
}

std::string Element::name() const {
  if (is_complex()) return "complex " + real().name();
  if (is_mixed()) {
    std::vector<std::string> names;
    for (const Element& part : state_->parts) names.push_back(part.name());
    return concat("mixed [", join(names), "]");
  }
  const Field& field = fields()[0];
  if (field.shape.empty()) return field.basis->name;
  return concat(field.basis->name, " of ", field.is_symmetric() ? "symmetric " : "", "shape ",
                describe(field.shape));
}

}  // namespace weakform
