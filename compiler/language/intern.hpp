#pragma once

#include <map>

#include <weakform/compiler/fork.hpp>
#include <weakform/compiler/language/symbol.hpp>

namespace weakform {

/// The one symbol with this key, for as long as it is in use. If there is none, it is `symbol`.
template <class Key>
SymbolPtr intern(const Key& key, Symbol symbol) {
  static std::map<Key, std::weak_ptr<const Symbol>> symbols;
  static std::size_t sweep_at = 1024;

  const std::scoped_lock lock(lock_of<Symbol>());
  if (symbols.size() >= sweep_at) {
    std::erase_if(symbols, [](const auto& entry) { return entry.second.expired(); });
    sweep_at = 2 * symbols.size() + 1024;
  }
  auto& slot = symbols[key];
  SymbolPtr found = slot.lock();
  if (!found) slot = found = std::make_shared<const Symbol>(std::move(symbol));
  return found;
}

}  // namespace weakform
