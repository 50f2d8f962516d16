// Keeps one node for each structure. Simplification is in fold.cpp.
#include <weakform/compiler/language/scalar.hpp>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <unordered_map>

#include <weakform/compiler/fork.hpp>

namespace weakform {

struct Scalar::Node {
  Op op;
  std::vector<Scalar> operands = {};
  double value = 0;
  Terminal terminal = {};
  ArgumentSet arguments = 0;
  /// A hash that does not tell one coefficient from another, nor numbers that are data. It orders commutative
  /// operands, so that a form has one structure in every run and at every step.
  std::uint64_t rank = 0;
  std::uint64_t hash = 0;
};

namespace {

using Node = Scalar::Node;

std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
  const std::uint64_t product = (std::rotl(seed, 23) ^ value) * 0x9e3779b97f4a7c15U;
  return product ^ (product >> 29);
}

std::uint64_t rank_of(const Terminal& terminal) {
  std::uint64_t rank = mix(1, static_cast<int>(terminal.symbol->kind));
  for (const int part :
       {terminal.component, terminal.field, terminal.copy, static_cast<int>(terminal.side)}) {
    rank = mix(rank, part);
  }
  for (const int count : terminal.derivative) rank = mix(rank, count);
  for (const int axis : terminal.sequence) rank = mix(rank, axis);
  if (terminal.imaginary) rank = mix(rank, 1);
  if (terminal.pin)
    for (const double x : terminal.pin->point) rank = mix(rank, std::bit_cast<std::uint64_t>(x + 0.0));
  return rank;
}

std::uint64_t rank_of(double number) {
  return std::bit_cast<std::uint64_t>(is_structural(number) ? number : 0.5);
}

struct Table {
  struct Entry {
    const Node* node;
    std::weak_ptr<const Node> handle;
  };
  std::unordered_multimap<std::uint64_t, Entry> nodes;
};

/// Never destroyed, since expressions in static storage may outlive it.
Table& table() {
  static auto* const table = new Table;
  return *table;
}

/// Frees a node and then, in a loop and not by recursion, the operands that only it held.
void release(const Node* node) {
  {
    const std::scoped_lock lock(lock_of<Table>());
    auto entry = table().nodes.equal_range(node->hash).first;
    while (entry->second.node != node) ++entry;
    table().nodes.erase(entry);
  }
  thread_local std::vector<const Node*>* waiting = nullptr;
  if (waiting) return waiting->push_back(node);
  std::vector<const Node*> queue{node};
  waiting = &queue;
  while (!queue.empty()) {
    const Node* next = queue.back();
    queue.pop_back();
    delete next;
  }
  waiting = nullptr;
}

}  // namespace

bool is_structural(double number) { return number == 0 || std::abs(number) == 1 || !std::isfinite(number); }

Scalar::Scalar(Node node) {
  const auto bits = std::bit_cast<std::uint64_t>(node.value);
  node.rank = mix(static_cast<int>(node.op), node.op == Op::terminal ? rank_of(node.terminal)
                                             : node.op == Op::number ? rank_of(node.value)
                                                                     : 0);
  node.hash = mix(mix(node.rank, bits), std::hash<SymbolPtr>{}(node.terminal.symbol));
  for (const Scalar& operand : node.operands) {
    node.rank = mix(node.rank, operand.node_->rank);
    node.hash = mix(node.hash, operand.node_->hash);
    node.arguments |= operand.arguments();
  }

  const std::scoped_lock lock(lock_of<Table>());
  for (auto [entry, end] = table().nodes.equal_range(node.hash); entry != end; ++entry) {
    const Node& known = *entry->second.node;
    const bool same = known.op == node.op && std::bit_cast<std::uint64_t>(known.value) == bits &&
                      known.operands == node.operands && known.terminal == node.terminal;
    if (same) node_ = entry->second.handle.lock();
    if (node_) return;
  }
  node_ = {new Node(std::move(node)), release};
  table().nodes.emplace(node_->hash, Table::Entry{node_.get(), node_});
}

// Adding 0 turns -0 into 0.
Scalar::Scalar(double number) : Scalar(Node{.op = Op::number, .value = number + 0.0}) {}

Scalar::Scalar(Terminal terminal)
    : Scalar([&] {
        const Kind kind = terminal.symbol->kind;
        const ArgumentSet arguments = kind == Kind::test_function ? 1 : kind == Kind::trial_function ? 2 : 0;
        return Node{.op = Op::terminal, .terminal = std::move(terminal), .arguments = arguments};
      }()) {}

Scalar::Scalar(Op op, std::vector<Scalar> operands, double value)
    : Scalar([&] {
        const auto key = [](const Scalar& s) { return std::pair(!s.is_number(), s.node_->rank); };
        const bool commutes = op == Op::add || op == Op::multiply;
        if (commutes && key(operands[1]) < key(operands[0])) std::swap(operands[0], operands[1]);
        return Node{.op = op, .operands = std::move(operands), .value = value};
      }()) {}

Scalar Scalar::complex(const Scalar& real, const Scalar& imaginary) {
  return imaginary.is(0) ? real : Scalar(Op::complex, {real, imaginary});
}

Scalar Scalar::variable(const Scalar& value) {
  if (value.is_complex()) return complex(variable(value[0]), variable(value[1]));
  static std::atomic<std::int64_t> labels;
  return Scalar(Op::variable, {value}, static_cast<double>(++labels));
}

Scalar Scalar::with(std::span<const Scalar> operands) const {
  if (std::ranges::equal(operands, this->operands())) return *this;
  if (op() == Op::variable) return Scalar(Op::variable, {operands[0]}, value());
  if (is_complex()) return complex(operands[0], operands[1]);
  if (op() == Op::select) return select(operands[0], operands[1], operands[2]);
  return operands.size() == 1 ? apply(op(), operands[0]) : apply(op(), operands[0], operands[1]);
}

std::vector<int> Terminal::axes() const {
  if (!sequence.empty()) return sequence;
  std::vector<int> axes;
  for (int axis = 0; axis < 3; ++axis) axes.insert(axes.end(), derivative[axis], axis);
  return axes;
}

const Basis& basis_of(const Terminal& terminal) {
  const Symbol& symbol = *terminal.symbol;
  const Element& element = symbol.element.value();
  const bool physical = terminal.field < 0;
  const int field =
      physical ? source_of(element, symbol.domain.value().gdim(), terminal.component).field : terminal.field;
  return *element.fields()[field].basis;
}

const Domain& domain_of(const Terminal& terminal) {
  const Symbol& symbol = *terminal.symbol;
  if (symbol.field_domains.empty()) return symbol.domain.value();
  return symbol.field_domains
      [source_of(symbol.element.value(), symbol.domain.value().gdim(), terminal.component).field];
}

Op Scalar::op() const { return node_->op; }
std::span<const Scalar> Scalar::operands() const { return node_->operands; }
double Scalar::value() const { return node_->value; }
const Terminal* Scalar::terminal() const { return op() == Op::terminal ? &node_->terminal : nullptr; }
ArgumentSet Scalar::arguments() const { return node_->arguments; }

}  // namespace weakform
