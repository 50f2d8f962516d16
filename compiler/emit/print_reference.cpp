#include <weakform/compiler/emit/print_reference.hpp>

#include <weakform/core/text.hpp>

namespace weakform {

std::string ReferencePrinter::operator()(StageParameter parameter) {
  constexpr std::array names{"from", "cell", "constants", "at", "D", "rows", "add"};
  used_.insert(parameter);
  return names.at(static_cast<int>(parameter));
}

std::string ReferencePrinter::operator()(const ir::Variable& variable) {
  constexpr std::array names{"i", "j", "q", "n", "facet[0]", "facet[1]", "symmetry", "pass"};
  const std::string name = names.at(static_cast<int>(variable.role));
  if (variable.role >= ir::Variable::Role::facet) return concat((*this)(StageParameter::at), ".", name);
  return variable.axis ? concat(name, *variable.axis) : name;
}

std::string ReferencePrinter::operator()(const ir::Lookup& lookup) {
  std::string text = lookup.table;
  for (const auto& part : lookup.at) text += "[" + std::visit(*this, part) + "]";
  return text;
}

std::string ReferencePrinter::operator()(const ir::Subscript& subscript) {
  if (subscript.terms.empty()) return (*this)(subscript.offset);
  std::vector<std::string> parts;
  parts.reserve(subscript.terms.size() + 1);
  for (const auto& [multiple, of] : subscript.terms)
    parts.push_back((multiple == 1 ? "" : concat(multiple, " * ")) + std::visit(*this, of));
  if (subscript.offset != 0) parts.push_back((*this)(subscript.offset));
  return join(parts, " + ");
}

std::string ReferencePrinter::operator()(const ir::Reference& reference) {
  std::string text;
  switch (reference.storage) {
    case ir::Storage::local:
    case ir::Storage::table: text = reference.name; break;
    case ir::Storage::dofs: text = (*this)(StageParameter::cell) + "." + reference.name; break;
    case ir::Storage::factors: text = (*this)(StageParameter::factors) + "." + reference.name; break;
    case ir::Storage::stored: text = (*this)(StageParameter::cell) + ".stored"; break;
    case ir::Storage::constants: text = (*this)(StageParameter::constants); break;
  }
  for (const ir::Subscript& subscript : reference.subscripts) text += "[" + (*this)(subscript) + "]";
  return text;
}

std::string ReferencePrinter::operator()(const ir::Dot& dot) {
  return concat("dot(", (*this)(dot.basis), ", ", (*this)(dot.dofs), ")");
}

}  // namespace weakform
