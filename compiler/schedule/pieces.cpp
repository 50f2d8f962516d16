#include <weakform/compiler/schedule/pieces.hpp>

#include <algorithm>
#include <numeric>

namespace weakform {
namespace {

/// In operations.
constexpr int longest_run = 3000;
constexpr int longest_piece = 300;

using Statements = std::span<const ir::Statement>;

bool is_let(const ir::Statement& statement) { return std::holds_alternative<ir::Let>(statement); }

/// What a statement computes, and what it holds. Either may be null.
struct Parts {
  Scalar* value = nullptr;
  ir::Block* body = nullptr;
};

Parts parts_of(ir::Statement& statement) {
  if (auto* let = std::get_if<ir::Let>(&statement)) return {&let->value};
  if (auto* assign = std::get_if<ir::Assign>(&statement)) return {&assign->value};
  if (auto* add = std::get_if<ir::Add>(&statement)) return {&add->value};
  if (auto* loop = std::get_if<ir::For>(&statement)) return {nullptr, &loop->body};
  if (auto* branch = std::get_if<ir::If>(&statement)) return {nullptr, &branch->body};
  if (auto* scope = std::get_if<ir::Scope>(&statement)) return {nullptr, &scope->body};
  return {};
}

class Cutter {
 public:
  explicit Cutter(Names& names) : names_(names) {}

  /// Numbers the statements, and finds how long each definition is and where it is last used.
  void survey(ir::Block& block) {
    for (ir::Statement& statement : block) {
      const auto [value, body] = parts_of(statement);
      const int number = static_cast<int>(lengths_.size());
      if (is_let(statement)) last_use_.erase(*value);
      lengths_.push_back(value ? note_uses(*value, number) : 0);
      if (is_let(statement)) last_use_[*value] = number;
      if (body) survey(*body);
    }
  }

  ir::Block cut(const ir::Block& block) {
    ir::Block result;
    for (Statements rest = block; !rest.empty();) {
      const auto run = std::ranges::find_if_not(rest, is_let) - rest.begin();
      const std::size_t count = std::max<std::ptrdiff_t>(run, 1);
      if (std::reduce(&lengths_[next_], &lengths_[next_] + count) > longest_run) {
        ir::append(result, in_pieces(rest.first(count)));
      } else {
        for (const ir::Statement& statement : rest.first(count)) result.push_back(rewritten(statement));
      }
      rest = rest.subspan(count);
    }
    return result;
  }

 private:
  int note_uses(const Scalar& node, int statement) {
    if (const auto defined = last_use_.find(node); defined != last_use_.end()) {
      defined->second = statement;
      return 0;
    }
    int length = node.is_number() || node.is_negation() ? 0 : 1;
    for (const Scalar& operand : node.operands()) length += note_uses(operand, statement);
    return length;
  }

  Scalar rewritten(const Scalar& node) const {
    if (const auto known = images_.find(node); known != images_.end()) return known->second;
    std::vector<Scalar> operands;
    for (const Scalar& operand : node.operands()) operands.push_back(rewritten(operand));
    return node.with(operands);
  }

  ir::Statement rewritten(ir::Statement statement) {
    ++next_;
    const auto [value, body] = parts_of(statement);
    if (body) *body = cut(*body);
    if (!value) return statement;
    if (is_let(statement)) images_.erase(*value);
    const Scalar image = rewritten(*value);
    if (is_let(statement)) images_[*value] = image;
    *value = image;
    return statement;
  }

  ir::Block in_pieces(Statements lets) {
    const std::string array = names_.take("kept");
    int kept = 0;
    ir::Block result;
    while (!lets.empty()) {
      ir::Scope piece{.body = {}, .apart = true};
      std::size_t count = 0;
      for (int length = 0; count < lets.size() && length < longest_piece; ++count) {
        length += lengths_[next_];
        piece.body.push_back(rewritten(lets[count]));
      }
      for (const ir::Statement& let : lets.first(count)) {
        const Scalar& value = std::get<ir::Let>(let).value;
        if (last_use_.at(value) < next_) continue;
        const ir::Reference slot = ir::local(array)[kept++];
        const bool condition = is_condition(value.op());
        Scalar& image = images_.at(value);
        piece.body.emplace_back(ir::Assign{slot, condition ? Scalar::select(image, 1.0, 0.0) : image});
        image = condition ? Scalar::apply(Op::not_equal, ir::read(slot), 0.0) : ir::read(slot);
      }
      result.emplace_back(std::move(piece));
      lets = lets.subspan(count);
    }
    result.emplace(result.begin(), ir::Array{array, {kept}});
    return result;
  }

  Names& names_;
  std::vector<int> lengths_;
  ScalarMap<int> last_use_;
  /// The number of the statement that is cut next.
  int next_ = 0;
  /// How each defined value is read at this point.
  ScalarMap<Scalar> images_;
};

}  // namespace

ir::Block cut_into_pieces(ir::Block block, Names& names) {
  Cutter cutter(names);
  cutter.survey(block);
  return cutter.cut(block);
}

}  // namespace weakform
