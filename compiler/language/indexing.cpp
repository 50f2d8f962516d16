// Index notation. A free index is an extra axis of an expression's scalars, and sums over it expand at once.
#include <algorithm>
#include <atomic>
#include <map>

#include <weakform/compiler/language/operators.hpp>
#include <weakform/core/error.hpp>

namespace weakform {
namespace {

/// An expression with more scalars than this is a slip, and would only exhaust memory.
constexpr double most_scalars = 1 << 22;

/// Runs through all the values of some free indices.
class Assignment {
 public:
  void add(const IndexRange& range) {
    State& state = indices_.try_emplace(range.index, State{range.extent}).first->second;
    ++state.uses;
    if (state.extent == range.extent) return;
    throw FormError("an index runs over ", state.extent, " values in one place and ", range.extent,
                    " in another. Use a separate index for each.");
  }

  /// The indices that were added once, or all of them.
  [[nodiscard]] std::vector<IndexRange> ranges(bool all) const {
    std::vector<IndexRange> ranges;
    for (const auto& [index, state] : indices_) {
      if (all || state.uses == 1) ranges.push_back({index, state.extent});
    }
    return ranges;
  }

  [[nodiscard]] int operator[](FreeIndex index) const { return indices_.at(index).value; }

  /// Where the present values put a tensor among those of an expression with these free indices.
  [[nodiscard]] std::size_t position(const std::vector<IndexRange>& ranges) const {
    std::size_t position = 0;
    for (const IndexRange& range : ranges) position = position * range.extent + (*this)[range.index];
    return position;
  }

  [[nodiscard]] Components tensor_of(const Expr& e) const {
    const std::size_t size = size_of(e.shape());
    return e.scalars().subspan(position(e.free_indices()) * size, size);
  }

  /// Sums what `tensor` gives for each value of the indices into an expression that keeps `free` of them.
  Expr sum(const Shape& shape, const std::vector<IndexRange>& free, const Context& context,
           const std::function<std::vector<Scalar>()>& tensor) {
    const auto count = [&](const std::vector<IndexRange>& ranges) {
      double product = 1;
      for (const int extent : shape) product *= extent;
      for (const IndexRange& range : ranges) product *= range.extent;
      return product;
    };
    if (count(ranges(true)) > most_scalars) {
      throw FormError("this expression has more than ", static_cast<int>(most_scalars),
                      " components. Sum over repeated indices sooner.");
    }
    std::vector<Scalar> scalars(static_cast<std::size_t>(count(free)));
    for (bool more = true; more; more = advance()) {
      std::size_t next = position(free) * size_of(shape);
      for (const Scalar& component : tensor()) scalars[next++] += component;
    }
    return {shape, std::move(scalars), context, free};
  }

 private:
  bool advance() {
    for (auto& [index, state] : indices_) {
      if (++state.value < state.extent) return true;
      state.value = 0;
    }
    return false;
  }

  struct State {
    int extent;
    int value = 0;
    int uses = 0;
  };
  std::map<FreeIndex, State> indices_;
};

std::vector<Subscript> one_for_each_axis(std::vector<Subscript> subscripts, const Shape& shape) {
  const auto is_ellipsis = [](const Subscript& s) { return std::holds_alternative<Ellipsis>(s); };
  const auto gap = std::ranges::find_if(subscripts, is_ellipsis) - subscripts.begin();
  if (std::erase_if(subscripts, is_ellipsis) > 1) throw FormError("a subscript can hold only one `...`.");
  if (subscripts.size() > shape.size()) {
    throw FormError("an expression of shape ", describe(shape), " cannot take ", subscripts.size(),
                    subscripts.size() == 1 ? " index." : " indices.", " Give at most one for each axis.");
  }
  subscripts.insert(subscripts.begin() + gap, shape.size() - subscripts.size(), Slice{});
  return subscripts;
}

std::vector<int> positions_in(const Slice& slice, int extent) {
  if (slice.step == 0) throw FormError("the step of a slice cannot be zero.");
  const int low = slice.step > 0 ? 0 : -1;
  const int high = low + extent;
  const auto bound = [&](int given) { return std::clamp(given < 0 ? given + extent : given, low, high); };
  const int start = slice.start ? bound(*slice.start) : slice.step > 0 ? low : high;
  const int stop = slice.stop ? bound(*slice.stop) : slice.step > 0 ? high : low;
  std::vector<int> positions;
  for (std::int64_t p = start; slice.step > 0 ? p < stop : p > stop; p += slice.step) {
    positions.push_back(static_cast<int>(p));
  }
  if (positions.empty()) throw FormError("this slice selects none of the ", extent, " components.");
  return positions;
}

/// Some libraries give every point three coordinates.
std::string_view why_out_of_range(int index, int extent, const Context& context) {
  if (index < 0 || index > 2 || !context.located || context.located->domain.value().gdim() != extent)
    return "Indices start at 0.";
  return extent == 1
             ? "This mesh lies on a line, so its points and vectors have only the component 0."
             : "This mesh lies in a plane, so its points and vectors have only the components 0 and 1.";
}

}  // namespace

FreeIndex::FreeIndex() {
  static std::atomic<std::int64_t> count;
  id_ = count++;
}

Expr Expr::at(const std::vector<Subscript>& subscripts) const {
  const std::vector<Subscript> all = one_for_each_axis(subscripts, shape());
  Assignment assignment;
  for (const IndexRange& range : free_indices()) assignment.add(range);

  Shape kept;
  std::vector<std::vector<int>> chosen(rank());
  for (int axis = 0; axis < rank(); ++axis) {
    const int extent = shape()[axis];
    if (const auto* index = std::get_if<FreeIndex>(&all[axis])) {
      assignment.add({*index, extent});
    } else if (const auto* slice = std::get_if<Slice>(&all[axis])) {
      chosen[axis] = positions_in(*slice, extent);
      kept.push_back(static_cast<int>(chosen[axis].size()));
    } else if (const int i = std::get<int>(all[axis]); i < -extent || i >= extent) {
      throw FormError("index ", i, " is out of range for an expression of shape ", describe(shape()), ". ",
                      why_out_of_range(i, extent, context()));
    } else {
      chosen[axis] = {i < 0 ? i + extent : i};
    }
  }

  return assignment.sum(kept, assignment.ranges(false), context(), [&] {
    std::vector<int> positions{0};
    for (int axis = 0; axis < rank(); ++axis) {
      if (const auto* index = std::get_if<FreeIndex>(&all[axis])) chosen[axis] = {assignment[*index]};
      std::vector<int> longer;
      for (const int position : positions) {
        for (const int i : chosen[axis]) longer.push_back(position * shape()[axis] + i);
      }
      positions = std::move(longer);
    }
    std::vector<Scalar> components;
    components.reserve(positions.size());
    for (const int position : positions) components.push_back(assignment.tensor_of(*this)[position]);
    return components;
  });
}

Expr combine(std::string_view operation, const std::vector<Expr>& operands, const Shape& shape,
             Repeated repeated, const std::function<std::vector<Scalar>(std::span<const Components>)>& rule) {
  Assignment assignment;
  Context context;
  for (const Expr& operand : operands) {
    if (operand.is_condition()) {
      throw FormError("a condition has no value, so ", operation,
                      " cannot take it. Write conditional(condition, 1, 0).");
    }
    context.merge(operand.context());
    for (const IndexRange& range : operand.free_indices()) assignment.add(range);
  }
  const std::vector<IndexRange> free = assignment.ranges(repeated == Repeated::keep);
  if (repeated == Repeated::refuse && free != assignment.ranges(true)) {
    throw FormError("the operands of ", operation, " share a free index. Only * sums over a repeated index.");
  }
  return assignment.sum(shape, free, context, [&] {
    std::vector<Components> tensors;
    tensors.reserve(operands.size());
    for (const Expr& operand : operands) tensors.push_back(assignment.tensor_of(operand));
    return rule(tensors);
  });
}

Expr as_tensor(const Expr& e, const std::vector<FreeIndex>& indices) {
  Assignment assignment;
  for (const IndexRange& range : e.free_indices()) assignment.add(range);

  std::vector<IndexRange> free = e.free_indices();
  std::vector<IndexRange> axes;
  Shape shape;
  for (const FreeIndex& index : indices) {
    const auto found = std::ranges::find(free, index, &IndexRange::index);
    if (found == free.end()) {
      throw FormError(
          "as_tensor needs distinct indices that are free in its expression, and one of these is absent, "
          "repeated or already summed over.");
    }
    axes.push_back(*found);
    shape.push_back(found->extent);
    free.erase(found);
  }
  shape.insert(shape.end(), e.shape().begin(), e.shape().end());

  return assignment.sum(shape, free, e.context(), [&] {
    std::vector<Scalar> components(size_of(shape));
    const Components tensor = assignment.tensor_of(e);
    std::ranges::copy(tensor, &components[assignment.position(axes) * tensor.size()]);
    return components;
  });
}

}  // namespace weakform
