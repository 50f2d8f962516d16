// Moves terminals from the meshes that they live on to the one whose cells a kernel reads.
#pragma once

#include <map>

#include <weakform/compiler/language/traverse.hpp>

namespace weakform {

class Views {
 public:
  /// For the terminals under `roots`, whose sides are final.
  Views(std::span<const Scalar> roots, Domain domain);

  /// A geometric quantity of a mesh of facets that the cells cannot give is a FormError.
  Scalar operator()(const Scalar& scalar) const;
  [[nodiscard]] const SymbolPtr& of(const SymbolPtr& symbol) const { return views_.at(symbol); }

 private:
  [[nodiscard]] Terminal moved(Terminal terminal) const;

  Domain domain_;
  std::map<SymbolPtr, SymbolPtr> views_;
};

}  // namespace weakform
