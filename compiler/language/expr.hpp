#pragma once

#include <complex>
#include <functional>
#include <variant>

#include <weakform/compiler/language/scalar.hpp>

namespace weakform {

/// An index of index notation. Each new one differs from all others.
class FreeIndex {
 public:
  FreeIndex();
  friend auto operator<=>(const FreeIndex&, const FreeIndex&) = default;

 private:
  std::int64_t id_;
};

/// `auto [i, j] = indices<2>();`
template <int Count>
std::array<FreeIndex, Count> indices() {
  return {};
}

/// As in Python. The default takes the whole axis.
struct Slice {
  std::optional<int> start = {}, stop = {};
  int step = 1;
};
/// As many whole axes as the other subscripts leave.
struct Ellipsis {};
using Subscript = std::variant<int, FreeIndex, Slice, Ellipsis>;

/// A free index and how many values it takes.
struct IndexRange {
  FreeIndex index;
  int extent;

  friend bool operator==(const IndexRange&, const IndexRange&) = default;
};

/// What an expression was built from, which it remembers even if folding removes every trace of it.
struct Context {
  /// Any symbol on the mesh, or null.
  SymbolPtr located;
  /// The test and the trial function, or null.
  std::array<SymbolPtr, 2> arguments;
  /// Whether it has met more than one submesh of a mesh. `located` is then on the whole.
  bool spans_meshes = false;

  /// Refuses two meshes that are not parts of one, and two test or two trial functions.
  void merge(const Context& other);
};

/// A tensor-valued expression: a shape over scalars. An immutable value. Misuse is a FormError, at once.
class Expr {
 public:
  Expr(double number) : Expr({}, {number}, {}) {}
  Expr(std::complex<double> number) : Expr({}, {Scalar::complex(number.real(), number.imag())}, {}) {}
  explicit Expr(const SymbolPtr& symbol);
  /// `scalars` holds a whole tensor for each value of the free indices, which ascend, the last running
  /// fastest.
  Expr(Shape shape, std::vector<Scalar> scalars, Context context, std::vector<IndexRange> free = {});
  template <class Data>
    requires requires(const Data& data) { as_expr(data); }
  Expr(const Data& data) : Expr(as_expr(data)) {}

  [[nodiscard]] const Shape& shape() const { return state_->shape; }
  [[nodiscard]] int rank() const { return static_cast<int>(shape().size()); }
  [[nodiscard]] const std::vector<IndexRange>& free_indices() const { return state_->free; }
  [[nodiscard]] std::span<const Scalar> scalars() const { return state_->scalars; }
  [[nodiscard]] const Context& context() const { return state_->context; }
  /// Whether this is the result of lt, And, ... and so fit only for `conditional`.
  [[nodiscard]] bool is_condition() const { return state_->condition; }
  /// Whether any component has an imaginary part that is not plainly zero.
  [[nodiscard]] bool is_complex() const;
  /// The symbol that this is, whole and unchanged, or null.
  [[nodiscard]] SymbolPtr symbol() const;

  /// The element of an argument or a coefficient, or of a part of one.
  [[nodiscard]] const std::optional<Element>& element() const { return state_->element; }
  /// Part i of such an expression; see Element::part.
  [[nodiscard]] Expr sub(int i) const;

  /// An index that appears twice is summed over. Axes left without a subscript are kept.
  [[nodiscard]] Expr at(const std::vector<Subscript>& subscripts) const;
  Expr operator[](const Subscript& subscript) const { return at({subscript}); }
  template <class... More>
  Expr operator()(const Subscript& first, const Subscript& second, const More&... more) const {
    return at({first, second, more...});
  }

  /// The restriction to the side "+" or "-" of an interior facet.
  Expr operator()(std::string_view side) const;
  /// The derivative along an axis, or along a free index.
  [[nodiscard]] Expr dx(const Subscript& axis) const;
  [[nodiscard]] Expr T() const;

  /// The same shape and indices, with each scalar replaced by its image.
  [[nodiscard]] Expr map(const std::function<Scalar(const Scalar&)>& rule) const;
  [[nodiscard]] Expr with(Context context) const;
  [[nodiscard]] Expr as_condition() const;

 private:
  struct State {
    Shape shape;
    std::vector<Scalar> scalars;
    Context context;
    std::vector<IndexRange> free;
    std::optional<Element> element = {};
    bool condition = false;
  };
  explicit Expr(State state) : state_(std::make_shared<const State>(std::move(state))) {}
  std::shared_ptr<const State> state_;
};

/// For people; long expressions are cut short.
std::string to_string(const Expr& e);

/// The components of one tensor, row by row.
using Components = std::span<const Scalar>;

/// What `combine` does with a free index that several operands have.
enum class Repeated : std::uint8_t { keep, sum, refuse };

/// Builds the result of `operation` by calling `rule` with the operands' tensors, for each value of their
/// free indices. All of the language's operators are made with this.
Expr combine(std::string_view operation, const std::vector<Expr>& operands, const Shape& shape,
             Repeated repeated, const std::function<std::vector<Scalar>(std::span<const Components>)>& rule);

}  // namespace weakform
