#include <weakform/compiler/schedule/references.hpp>

#include <algorithm>

#include <weakform/compiler/language/intern.hpp>

namespace weakform::ir {
namespace {

std::vector<Reference*> references_in(Read& what) {
  if (auto* dot = std::get_if<Dot>(&what)) return {&dot->basis, &dot->dofs};
  return {&std::get<Reference>(what)};
}

/// Every variable in a subscript, with those of its lookups.
std::vector<Variable> variables_in(const Subscript& subscript) {
  std::vector<Variable> variables;
  for (const auto& [multiple, of] : subscript.terms) {
    if (const auto* variable = std::get_if<Variable>(&of)) {
      variables.push_back(*variable);
      continue;
    }
    for (const auto& part : std::get<Lookup>(of).at) {
      if (const auto* variable = std::get_if<Variable>(&part)) variables.push_back(*variable);
    }
  }
  return variables;
}

/// A number that seldom is the same for two reads, and is in every run.
int fingerprint(Read what) {
  std::uint64_t hash = 0;
  const auto mix = [&](int part) { hash = (hash ^ hash >> 29 ^ part) * 0x9e3779b97f4a7c15U + 1; };
  for (const Reference* reference : references_in(what)) {
    mix(static_cast<int>(reference->storage));
    for (const char letter : reference->name) mix(letter);
    for (const Subscript& subscript : reference->subscripts) {
      mix(subscript.offset);
      for (const auto& [role, axis] : variables_in(subscript))
        mix(4 * static_cast<int>(role) + axis.value_or(3));
    }
  }
  return static_cast<int>(hash >> 33);
}

}  // namespace

Subscript operator+(Subscript a, const Subscript& b) {
  a.terms.insert(a.terms.end(), b.terms.begin(), b.terms.end());
  a.offset += b.offset;
  return a;
}

Subscript operator*(int multiple, Subscript a) {
  for (Subscript::Term& term : a.terms) term.multiple *= multiple;
  a.offset *= multiple;
  return a;
}

Reference Reference::operator[](const Subscript& subscript) const {
  Reference part = *this;
  part.subscripts.push_back(subscript);
  return part;
}

Scalar read(const Read& what) {
  const auto* reference = std::get_if<Reference>(&what);
  const Kind kind = reference && reference->storage >= Storage::table ? Kind::uniform : Kind::lanes;
  // Sums and products order their operands by their components, and not by their symbols.
  return Terminal{intern(what, {kind, {}, std::nullopt, std::nullopt, {nullptr, what}}), fingerprint(what)};
}

const Read& what_is_read(const Terminal& terminal) {
  return std::any_cast<const Read&>(terminal.symbol->data.handle);
}

bool depends_on(const Terminal& terminal, Variable variable) {
  Read what = what_is_read(terminal);
  return std::ranges::any_of(references_in(what), [&](const Reference* reference) {
    return std::ranges::any_of(reference->subscripts, [&](const Subscript& subscript) {
      return std::ranges::count(variables_in(subscript), variable) > 0;
    });
  });
}

Scalar substitute(const Scalar& value, Variable variable, const Subscript& replacement) {
  const auto replaced = [&](const Subscript& subscript) {
    Subscript sum = subscript.offset;
    for (const auto& [multiple, of] : subscript.terms) {
      const Subscript term = std::visit([](const auto& part) { return Subscript(part); }, of);
      sum = sum + multiple * (term == variable ? replacement : term);
    }
    return sum;
  };
  return rewrite_terminals([&](const Terminal& terminal) {
    Read what = what_is_read(terminal);
    for (Reference* reference : references_in(what))
      std::ranges::transform(reference->subscripts, reference->subscripts.begin(), replaced);
    return read(what);
  })(value);
}

}  // namespace weakform::ir
