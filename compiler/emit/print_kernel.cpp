#include <weakform/compiler/emit/print_kernel.hpp>

#include <algorithm>
#include <iomanip>

#include <weakform/compiler/emit/print_scalar.hpp>

namespace weakform {
namespace {

constexpr std::size_t line_width = 110;

std::string print_extents(const Shape& extents) {
  return extents.empty() ? "" : concat("[", join(extents, "]["), "]");
}

/// Breaks a line at its spaces. Each line after the first starts with `continuation`.
std::string wrap(std::string_view line, std::string_view continuation) {
  std::string text;
  for (std::size_t room = line_width; line.size() > room; room = line_width - continuation.size()) {
    // Before an operator or after a comma, if there is one.
    std::size_t cut = 0;
    for (const std::string_view mark : {" + ", " - ", " ? ", ", "}) {
      const std::size_t at = line.rfind(mark, room);
      if (at != std::string_view::npos) cut = std::max(cut, at + (mark[0] == ',' ? 1 : 0));
    }
    if (cut <= room / 2) cut = line.rfind(' ', room);
    if (cut == std::string_view::npos || cut <= line.find_first_not_of(' ')) break;
    text.append(line.substr(0, cut)).append("\n").append(continuation);
    line.remove_prefix(cut + 1);
  }
  return text.append(line).append("\n");
}

std::string print_values(std::span<const double> values, std::span<const int> extents, bool whole,
                         Precision precision, const std::string& indent) {
  if (extents.empty())
    return whole ? std::to_string(static_cast<int>(values[0])) : print_number(values[0], precision);
  const std::size_t size = values.size() / extents[0];
  std::string text = "{";
  std::size_t line_start = 0;
  for (int i = 0; i < extents[0]; ++i) {
    const std::string item =
        print_values(values.subspan(i * size, size), extents.subspan(1), whole, precision, indent + " ");
    if (i > 0) {
      const bool full =
          extents.size() > 2 || indent.size() + text.size() - line_start + item.size() > line_width - 4;
      text += full ? ",\n " + indent : ", ";
      if (full) line_start = text.size();
    }
    text += item;
  }
  return text + "}";
}

std::string print_table(const ir::Table& table, Precision precision) {
  return concat(print_comment(table.comment + "."), "WEAKFORM_TABLE ",
                table.whole ? "int" : print_type(precision), " ", table.name, print_extents(table.extents),
                table.extents.empty() ? " = " : " =\n    ",
                print_values(table.values, table.extents, table.whole, precision, "    "), ";\n\n");
}

std::string print_layout(const kernel::Layout& layout) {
  return concat("{.width = ", layout.width,
                layout.block_size > 1 ? concat(", .block_size = ", layout.block_size) : "",
                layout.entities > 0 ? concat(", .entities = ", layout.entities) : "",
                layout.signs ? ", .signs = true" : "", layout.consecutive ? ", .consecutive = true}" : "}");
}

std::string print_signature(const kernel::Signature& signature) {
  std::vector fields{concat(".rank = ", signature.rank)};
  if (signature.entity == Entity::exterior_facet) fields.emplace_back(".entity = Entity::exterior_facet");
  if (signature.entity == Entity::interior_facet) fields.emplace_back(".entity = Entity::interior_facet");
  if (signature.rank > 0) fields.push_back(".test = " + print_layout(signature.test));
  if (signature.rank > 1) fields.push_back(".trial = " + print_layout(signature.trial));
  if (signature.passes > 1) fields.push_back(concat(".passes = ", signature.passes));
  if (signature.symmetric) fields.emplace_back(".symmetric = true");
  if (signature.stored > 0) fields.push_back(concat(".stored = ", signature.stored));
  if (signature.stores) fields.emplace_back(".stores = true");
  std::string line = concat("  static constexpr Signature signature{", join(fields), "};\n");
  if (line.size() <= line_width) return line;
  return concat("  static constexpr Signature signature{\n      ", join(fields, ",\n      "), "};\n");
}

std::string print_array(std::string_view declaration, const std::vector<std::string>& items) {
  return items.empty()
             ? ""
             : concat("  static constexpr ", declaration, "[] = {\n      ", join(items, ",\n      "), "};\n");
}

std::string print_layouts(const ir::Kernel& kernel) {
  std::vector<std::string> operands, pairs;
  for (const kernel::Layout& layout : kernel.operands) operands.push_back(print_layout(layout));
  const auto print = [](const kernel::Nodes& nodes) {
    return concat("{", nodes.first, ", ", nodes.count, ", ", nodes.size, "}");
  };
  for (const auto& [test, trial] : kernel.pairs)
    pairs.push_back(concat("{.test = ", print(test), ", .trial = ", print(trial), "}"));
  return print_array("Layout operands", operands) + print_array("FieldPair pairs", pairs);
}

/// Prints one of a kernel's three functions.
class StagePrinter {
 public:
  struct Declaration {
    std::string_view type;
    StageParameter parameter;
  };

  explicit StagePrinter(Precision precision) : scalars_(precision, print_) {}

  /// The function, around all that was printed. Unused parameters go without a name.
  std::string function(std::string_view types, std::string_view name,
                       const std::vector<Declaration>& parameters) {
    std::vector<std::string> declarations;
    declarations.reserve(parameters.size());
    for (const auto& [type, parameter] : parameters)
      declarations.push_back(concat(type, print_.used(parameter) ? " " + print_(parameter) : ""));
    const std::string head = concat("  WEAKFORM_KERNEL static void ", name, "(");
    return concat("\n  template <", types, ">\n",
                  wrap(concat(head, join(declarations), ") {"), std::string(head.size(), ' ')), text_,
                  "  }\n");
  }

  void gather_stored() {
    line(print_(ir::Reference{ir::Storage::stored}), " = ", print_(StageParameter::from), ".stored();");
  }

  void operator()(const ir::Gather& gather) {
    line(print_(StageParameter::from), ".gather(",
         print_(ir::Reference{ir::Storage::dofs, gather.array.name}), ", operand<", gather.operand, ">()",
         gather.first_dof > 0 || gather.other_side ? concat(", ", gather.first_dof) : "",
         gather.other_side ? ", 1);" : ");");
  }

  void operator()(const ir::Array& array) { line("real ", array.name, print_extents(array.extents), ";"); }

  void operator()(const ir::Let& let) {
    line("const ", scalars_.type_of(let.value), " ", let.name, " = ", scalars_(let.value), ";");
    scalars_.name(let.value, let.name);
  }

  void operator()(const ir::Assign& assign) {
    line(print_(assign.target), " = ", scalars_.as_real(assign.value), ";");
  }

  void operator()(const ir::Add& add) {
    line(print_(StageParameter::add), "(", print_(add.row), ", ", print_(add.column), ", ",
         scalars_.as_real(add.value), ");");
  }

  void operator()(const ir::For& loop) {
    constexpr std::array hints{"", "WEAKFORM_UNROLL ", "WEAKFORM_ROLLED "};
    const std::string i = print_(loop.variable);
    const std::string head = std::holds_alternative<ir::All>(loop.range)
                                 ? concat("int ", i, " = 0; ", i, " < ", loop.count, "; ++", i)
                                 : concat("const int ", i, " : ", range_of(loop));
    scope(concat(hints.at(static_cast<int>(loop.unroll)), "for (", head, ") "), loop.body);
  }

  void operator()(const ir::If& branch) { scope(concat("if (", condition_of(branch), ") "), branch.body); }

  void operator()(const ir::Scope& own) {
    scope(own.apart ? "apart([&] " : "", own.body, own.apart ? "});" : "}");
  }

  void operator()(const ir::Block& block) {
    for (const ir::Statement& statement : block)
      std::visit(*this, static_cast<const ir::Statement::variant&>(statement));
    for (const ir::Statement& statement : block) {
      if (const auto* let = std::get_if<ir::Let>(&statement)) scalars_.forget(let->value);
    }
  }

 private:
  std::string mirrors() { return print_(StageParameter::add) + ".mirrors"; }

  std::string asked_for(const ir::AskedFor& rows) {
    return concat(print_(StageParameter::rows), ".of(", rows.start, ", ", rows.stride, ", ", rows.count, ")");
  }

  std::string range_of(const ir::For& loop) {
    if (const auto* from = std::get_if<ir::FromDiagonal>(&loop.range))
      return concat("Range{", mirrors(), " ? ", print_(from->row), " : 0, ", loop.count, "}");
    if (const auto* along = std::get_if<ir::PlacesAskedFor>(&loop.range))
      return concat("along(", loop.variable.axis.value(), ", ", loop.count, ", ", asked_for(along->functions),
                    ", ", along->places, ")");
    return asked_for(std::get<ir::AskedFor>(loop.range));
  }

  std::string condition_of(const ir::If& branch) {
    if (const auto* asked = std::get_if<ir::RowAskedFor>(&branch.condition))
      return concat(print_(StageParameter::rows), ".contains(", asked->row, ")");
    const bool upper = std::holds_alternative<ir::UpperOrNotMirrored>(branch.condition);
    return concat(upper ? concat(print_(ir::j), " >= ", print_(ir::i), " || ") : "", "!", mirrors());
  }

  void scope(const std::string& head, const ir::Block& body, std::string_view end = "}") {
    if (!head.empty() && body.size() == 1 &&
        (std::holds_alternative<ir::Add>(body[0]) || std::holds_alternative<ir::Assign>(body[0]))) {
      const std::size_t start = text_.size();
      (*this)(body);
      if (text_.size() - start + head.size() <= line_width)
        return void(text_.insert(start + indent_.size(), head));
      text_.resize(start);
    }
    line(head, "{");
    indent_ += "  ";
    (*this)(body);
    indent_.resize(indent_.size() - 2);
    line(end);
  }

  template <class... Parts>
  void line(const Parts&... parts) {
    text_ += wrap(concat(indent_, parts...), indent_ + "    ");
  }

  ReferencePrinter print_;
  ScalarPrinter scalars_;
  std::string indent_ = "    ";
  std::string text_;
};

std::string print_arrays(std::string_view name, const std::vector<ir::Array>& arrays, bool stored = false) {
  std::string text = concat("\n  template <class real>\n  struct ", name, " {\n");
  for (const ir::Array& array : arrays)
    text += concat("    real ", array.name, print_extents(array.extents), ";\n");
  return concat(text, stored ? "    Stored<real> stored;\n" : "", "  };\n");
}

std::string print_stages(const ir::Kernel& kernel) {
  using enum StageParameter;
  const bool stored = kernel.signature.stored > 0;
  StagePrinter first(kernel.precision), second(kernel.precision), third(kernel.precision);
  std::vector<ir::Array> dofs;
  for (const ir::Gather& gather : kernel.gather) {
    dofs.push_back(gather.array);
    first(gather);
  }
  if (stored) first.gather_stored();
  second(kernel.prepare);
  third(kernel.rows);
  return concat(
      print_arrays("Dofs", dofs, stored), print_arrays("Factors", kernel.factors),
      first.function("class real, class Data", "gather", {{"const Data&", from}, {"Dofs<real>&", cell}}),
      second.function("class real", "prepare",
                      {{"const Dofs<real>&", cell},
                       {"const double*", constants},
                       {"Position", at},
                       {"Factors<real>&", factors}}),
      third.function("class real, class Sink", "rows",
                     {{"const Factors<real>&", factors}, {"Position", at}, {"Range", rows}, {"Sink", add}}));
}

}  // namespace

std::string print_comment(std::string_view text, std::string_view marker) {
  std::string line(marker);
  // A backslash would join the next line to the comment, and so would the trigraph for one.
  for (const char c : text) {
    const bool joins = c == '\\' || (c == '/' && line.ends_with("??"));
    line += joins ? '|' : static_cast<unsigned char>(c) < ' ' ? ' ' : c;
  }
  // Unicode's separators and controls of direction make what follows look like other code.
  for (std::size_t at = 0; (at = line.find('\xE2', at)) != std::string::npos; ++at) {
    const std::string_view rest = std::string_view(line).substr(at + 1, 2);
    if ((rest >= "\x80\xA8" && rest <= "\x80\xAE") || (rest >= "\x81\xA6" && rest <= "\x81\xA9"))
      line.replace(at, 3, " ");
  }
  return wrap(line, marker);
}

std::string print_string(std::string_view text) {
  std::ostringstream literal;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= ' ' && byte < 127 && c != '"' && c != '\\' && c != '?') {
      literal << c;
    } else {
      literal << '\\' << std::oct << std::setw(3) << std::setfill('0') << static_cast<int>(byte);
    }
  }
  return concat('"', literal.str(), '"');
}

std::string print_kernel(const ir::Kernel& kernel, const std::string& name) {
  std::string text = concat(print_comment(kernel.summary), "namespace ", name, " {\n\n");
  for (const ir::Table& table : kernel.tables) text += print_table(table, kernel.precision);
  return concat(text, "struct Kernel {\n  using scalar = ", print_type(kernel.precision), ";\n",
                print_signature(kernel.signature), print_layouts(kernel), print_stages(kernel),
                "};\n\n}  // namespace ", name, "\n");
}

}  // namespace weakform
