#include <weakform/compiler/language/expr.hpp>

#include <algorithm>

#include <weakform/compiler/language/traverse.hpp>
#include <weakform/core/error.hpp>

namespace weakform {

void Context::merge(const Context& other) {
  if (!located) located = other.located;
  spans_meshes |= other.spans_meshes;
  if (other.located && located->domain != other.located->domain) {
    const Domain& root = located->domain.value().root();
    if (root != other.located->domain.value().root())
      throw FormError(describe(*located), " and ", describe(*other.located),
                      " live on different meshes. One form can hold only a mesh and its submeshes, so "
                      "interpolate one onto the other's mesh first.");
    if (located->domain != root) located = geometry_symbol(Kind::coordinate, Domain(root));
    spans_meshes = true;
  }
  for (int number = 0; number < 2; ++number) {
    SymbolPtr& mine = arguments[number];
    const SymbolPtr& theirs = other.arguments[number];
    if (!mine) mine = theirs;
    if (!theirs || mine == theirs) continue;
    throw FormError("this combines ", number == 0 ? "test" : "trial", " functions of two spaces, ",
                    mine->space().element.name(), " and ", theirs->space().element.name(),
                    ". Put them in one space with MixedElement or MixedFunctionSpace, and take its ",
                    number == 0 ? "TestFunctions." : "TrialFunctions.");
  }
}

Expr::Expr(Shape shape, std::vector<Scalar> scalars, Context context, std::vector<IndexRange> free)
    : Expr(State{std::move(shape), std::move(scalars), std::move(context), std::move(free)}) {}

Expr::Expr(const SymbolPtr& symbol) {
  State state{symbol->shape,
              {},
              {symbol->domain ? symbol : nullptr, {}, !symbol->field_domains.empty()},
              {},
              symbol->element};
  for (int c = 0; c < size_of(symbol->shape); ++c) {
    const Scalar imaginary =
        symbol->is_complex() ? Scalar(Terminal{.symbol = symbol, .component = c, .imaginary = true}) : 0.0;
    state.scalars.push_back(Scalar::complex(Terminal{symbol, c}, imaginary));
  }
  if (symbol->is_argument()) state.context.arguments[symbol->kind == Kind::trial_function ? 1 : 0] = symbol;
  state_ = std::make_shared<const State>(std::move(state));
}

bool Expr::is_complex() const { return std::ranges::any_of(scalars(), &Scalar::is_complex); }

SymbolPtr Expr::symbol() const {
  const Terminal* first = scalars().front().real().terminal();
  if (!first || first->symbol->shape != shape()) return nullptr;
  return std::ranges::equal(scalars(), Expr(first->symbol).scalars()) ? first->symbol : nullptr;
}

Expr Expr::sub(int i) const {
  const std::optional<Element>& whole = element();
  if (!whole)
    throw FormError(
        "only a function, a test function or a trial function has parts. Index other expressions.");
  const int gdim = context().located->domain.value().gdim();
  const Element part = whole->part(i);
  std::ptrdiff_t first = 0;
  if (whole->is_mixed()) {
    for (int before = 0; before < i; ++before) first += size_of(whole->part(before).value_shape(gdim));
  } else {
    const std::vector<int>& copy_of = whole->fields().front().copy_of;
    first = std::ranges::find(copy_of, whole->is_complex() ? 2 * i : i) - copy_of.begin();
  }
  const Shape shape = part.value_shape(gdim);
  const Components components = scalars().subspan(first, size_of(shape));
  return Expr(State{shape, {components.begin(), components.end()}, context(), {}, part});
}

Expr Expr::map(const std::function<Scalar(const Scalar&)>& rule) const {
  State state{shape(), {}, context(), free_indices(), std::nullopt, is_condition()};
  std::ranges::transform(scalars(), std::back_inserter(state.scalars), rule);
  return Expr(std::move(state));
}

Expr Expr::with(Context context) const {
  State state = *state_;
  state.context = std::move(context);
  return Expr(std::move(state));
}

Expr Expr::as_condition() const {
  State state = *state_;
  state.condition = true;
  return Expr(std::move(state));
}

std::string to_string(const Expr& e) {
  if (const SymbolPtr symbol = e.symbol(); symbol && !symbol->name.empty()) return symbol->name;
  std::vector<std::string> components;
  for (const Scalar& scalar : e.scalars())
    components.push_back(to_string(scalar, 2000 / e.scalars().size() + 20));
  return components.size() == 1 && e.rank() == 0 ? components[0] : concat("[", join(components), "]");
}

}  // namespace weakform
