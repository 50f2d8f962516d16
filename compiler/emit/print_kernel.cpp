#include <weakform/compiler/emit/print_kernel.hpp>

#include <algorithm>
#include <iomanip>

#include <weakform/compiler/emit/print_scalar.hpp>
#include <weakform/compiler/schedule/prepare.hpp>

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

std::string print_signature(const kernel::Signature& signature) {
  std::vector fields{concat(".rank = ", signature.rank)};
  if (signature.entity == Entity::exterior_facet) fields.emplace_back(".entity = Entity::exterior_facet");
  if (signature.entity == Entity::interior_facet) fields.emplace_back(".entity = Entity::interior_facet");
  if (signature.rank > 0) fields.push_back(".test = " + to_string(signature.test));
  if (signature.rank > 1) fields.push_back(".trial = " + to_string(signature.trial));
  if (signature.passes > 1) fields.push_back(concat(".passes = ", signature.passes));
  if (signature.symmetric) fields.emplace_back(".symmetric = true");
  if (signature.stored > 0) fields.push_back(concat(".stored = ", signature.stored));
  std::string line = concat("  static constexpr Signature signature{", join(fields), "};\n");
  if (line.size() <= line_width) return line;
  return concat("  static constexpr Signature signature{\n      ", join(fields, ",\n      "), "};\n");
}

std::string print_list(std::string_view declaration, const std::vector<std::string>& items) {
  return items.empty()
             ? ""
             : concat("  static constexpr ", declaration, "[] = {\n      ", join(items, ",\n      "), "};\n");
}

std::string print_layouts(const ir::Kernel& kernel) {
  std::vector<std::string> operands, pairs;
  for (const kernel::Layout& layout : kernel.operands) operands.push_back(to_string(layout));
  const auto print = [](const kernel::Nodes& nodes) {
    return concat("{", nodes.first, ", ", nodes.count, ", ", nodes.size, "}");
  };
  for (const auto& [test, trial] : kernel.pairs)
    pairs.push_back(concat("{.test = ", print(test), ", .trial = ", print(trial), "}"));
  return print_list("Layout operands", operands) + print_list("FieldPair pairs", pairs);
}

class BlockPrinter {
 public:
  explicit BlockPrinter(Precision precision) : scalars_(precision) {}

  std::string print(const ir::Block& block) && {
    (*this)(block);
    return std::move(text_);
  }

  void operator()(const ir::Comment& comment) { text_ += print_comment(comment.text, indent_ + "// "); }
  void operator()(const ir::Array& array) {
    line("real ", array.name, print_extents(array.extents), array.zeroed ? " = {};" : ";");
  }

  void operator()(const ir::Let& let) {
    line("const ", scalars_.type_of(let.value), " ", let.name, " = ", scalars_(let.value), ";");
    scalars_.name(let.value, let.name);
  }

  void operator()(const ir::Assign& assign) {
    line(assign.target, " = ", scalars_.as_real(assign.value), ";");
  }

  void operator()(const ir::Call& call) {
    line(call.function, "(", join(call.arguments), call.value ? ", " + scalars_.as_real(*call.value) : "",
         ");");
  }

  void operator()(const ir::For& loop) {
    const std::string& i = loop.variable;
    const std::string head = loop.range.empty() ? concat("int ", i, " = 0; ", i, " < ", loop.count, "; ++", i)
                                                : concat("const int ", i, " : ", loop.range);
    scope(concat(loop.unrolled          ? "WEAKFORM_UNROLL "
                 : loop.variable == "q" ? "WEAKFORM_ROLLED "
                                        : "",
                 "for (", head, ") "),
          loop.body);
  }

  void operator()(const ir::If& branch) {
    if (branch.apart) return scope("apart([&] ", branch.body, "});");
    scope(branch.condition.empty() ? "" : concat("if (", branch.condition, ") "), branch.body);
  }

 private:
  void operator()(const ir::Block& block) {
    for (const ir::Statement& statement : block)
      std::visit(*this, static_cast<const ir::Statement::variant&>(statement));
    for (const ir::Statement& statement : block) {
      if (const auto* let = std::get_if<ir::Let>(&statement)) scalars_.forget(let->value);
    }
  }

  void scope(const std::string& head, const ir::Block& body, std::string_view end = "}") {
    if (!head.empty() && body.size() == 1 &&
        (std::holds_alternative<ir::Call>(body[0]) || std::holds_alternative<ir::Assign>(body[0]))) {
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

struct Parameter {
  std::string_view type, name;
  /// What follows its name wherever the body uses it. Unused parameters go without a name.
  char then;
};

std::string print_stage(std::string_view types, std::string_view name,
                        const std::vector<Parameter>& parameters, const ir::Block& block, Precision precision,
                        std::string_view last = {}) {
  const std::string body = BlockPrinter(precision).print(block).append(last);
  std::vector<std::string> declarations;
  for (const auto& [type, parameter, then] : parameters) {
    const bool used = std::ranges::any_of(
        " ([-", [&](char before) { return body.find(concat(before, parameter, then)) != std::string::npos; });
    declarations.push_back(concat(type, used ? concat(" ", parameter) : ""));
  }
  const std::string head = concat("  WEAKFORM_KERNEL static void ", name, "(");
  return concat("\n  template <", types, ">\n",
                wrap(concat(head, join(declarations), ") {"), std::string(head.size(), ' ')), body, "  }\n");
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
  constexpr Parameter at{"Position", "at", '.'};
  return concat(
      text, "struct Kernel {\n  using scalar = ", print_type(kernel.precision), ";\n",
      print_signature(kernel.signature), print_layouts(kernel),
      print_arrays("Dofs", kernel.dofs, kernel.signature.stored > 0), print_arrays("Factors", kernel.factors),
      print_stage("class real, class Data", "gather",
                  {{"const Data&", "from", '.'}, {"Dofs<real>&", "cell", '.'}}, kernel.gather,
                  kernel.precision, kernel.signature.stored > 0 ? "    cell.stored = from.stored();\n" : ""),
      print_stage("class real", "prepare",
                  {{"const Dofs<real>&", "cell", '.'},
                   {"const double*", "constants", '['},
                   at,
                   {"Factors<real>&", "D", '.'}},
                  kernel.prepare, kernel.precision),
      print_stage("class real, class Sink", "rows",
                  {{"const Factors<real>&", "D", '.'}, at, {"Range", "rows", '.'}, {"Sink", "add", '('}},
                  kernel.rows, kernel.precision),
      "};\n\n}  // namespace ", name, "\n");
}

}  // namespace weakform
