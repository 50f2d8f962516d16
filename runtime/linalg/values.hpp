// The solvers' vectors, and the few operations that they need. These run where the forms are assembled, so on
// a device only their scalar results come to the host. Sums are taken in the same order every run. Under MPI
// a vector is this rank's owned entries, and whatever gives a scalar is collective.
#pragma once

#include <cmath>
#include <limits>

#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/device/executor.hpp>
#include <weakform/runtime/linalg/number.hpp>
#include <weakform/runtime/space/function_space.hpp>

namespace weakform::solver {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// Where a vector's entries are worked on, and by which ranks.
struct Place {
  Executor executor = {};
  Ranks ranks = {};

  [[nodiscard]] Memory memory() const { return executor.memory(); }
};

/// An array, and the place at which to work on it.
class Values {
 public:
  /// Shares the array.
  explicit Values(Array<double> array = Array<double>(), Place place = {})
      : array_(std::move(array)), size_(array_.size()), place_(std::move(place)) {}
  /// Shares the owned values of a function or vector.
  Values(const FunctionSpace& space, Array<double> array, Place place)
      : array_(std::move(array)), size_(space.dofmap().owned_size()), place_(std::move(place)) {}
  /// Shares the first `size` entries of the array.
  Values(Array<double> array, std::size_t size, Place place)
      : array_(std::move(array)), size_(size), place_(std::move(place)) {}
  /// Not set.
  Values(std::size_t size, Place place) : Values(Array<double>(size), std::move(place)) {}
  Values(Values&&) = default;
  Values& operator=(Values&&) = default;

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const Place& place() const { return place_; }
  /// On the host.
  [[nodiscard]] std::span<const double> read() const { return array_.read().first(size_); }
  /// It may have ghosts after the values.
  [[nodiscard]] const Array<double>& array() const { return array_; }
  Array<double>& array() { return array_; }

 private:
  Array<double> array_;
  std::size_t size_;
  Place place_;
};

using In = const Values&;
using Out = Values&;
using Positions = Array<Index>;

/// A multiple of a vector, or the same number in every entry.
struct Term {
  Number factor;
  const Values* values = nullptr;

  Term(double number) : factor(number) {}
  Term(In x) : factor(1), values(&x) {}
  Term(Number factor, In x) : factor(factor), values(&x) {}
};

// What these set may be among what they read.

/// out = x + y.
void set(Out out, Term x, Term y = 0.0);
/// out = (x + y) / divisor + z.
void set_quotient(Out out, Term x, Term y, In divisor, Term z = 0.0);
/// out = max(|x|, |y|), where NaN counts as infinite.
void set_larger(Out out, Term x, Term y);
void replace_zeros(Out x, Term replacement);
/// Adds up to `size` to each entry, in an irregular pattern that is always the same.
void perturb(Out x, double size);

/// y += factor x.
inline void add(double factor, In x, Out y) { set(y, y, {factor, x}); }
inline Values unset_like(In x) { return {x.size(), x.place()}; }
Values zeros_like(In x);
Values copy_of(In x);
/// Collective. The same values of this space, in an array that has their ghosts too. It may be that of `x`.
Values with_ghosts(const FunctionSpace& space, In x);

Values gather(In x, const Positions& at);
void gather(In x, const Positions& at, Out values);
/// x[at[k]] = values[k].
void scatter(Term values, const Positions& at, Out x);
/// to[i] = from[i] for each i in `at`.
void copy_at(const Positions& at, In from, Out to);
/// to[at[k]] += weights[k] from[at[k]].
void add_at(const Positions& at, In weights, Term from, Out to);

double dot(In x, In y);
/// The sum of the magnitudes of the terms of `dot`.
double gross_dot(In x, In y);
/// The largest magnitude of x / scale. That of NaN is infinite, so that no comparison takes it for small.
double largest(In x, Term scale = 1.0);
/// The same without waiting for a device.
Number largest_soon(In x, Term scale);
/// The same over some of the entries, such as those of one field.
double largest_at(const Positions& at, In x, Term scale = 1.0);
/// The Euclidean norm, safe from overflow and underflow.
double norm(In x);
/// Never, if either holds NaN or infinity.
bool equal(In x, In y);

/// out = the sum of the terms, of which only the first may be a multiple of `out`.
struct Update {
  Out out;
  std::vector<Term> terms;
};

struct Dot {
  In x, y;
};

/// Makes the updates in turn and then takes the dots. The host does so in one pass over memory, the ranks
/// meet once, and a device is not waited for. A step of CG is `update_and_dot({{x, {x, {a, p}}}, {r, {r, {-a,
/// q}}}}, {{r, r}})`.
std::vector<Number> update_and_dot(const std::vector<Update>& updates, const std::vector<Dot>& pairs);
inline std::vector<Number> dots(const std::vector<Dot>& pairs) { return update_and_dot({}, pairs); }
std::vector<double> values_of(std::span<const Number> numbers);
inline void combine(Out out, std::vector<Term> terms) { update_and_dot({{out, std::move(terms)}}, {}); }

/// A sparse matrix, laid out as Matrix describes.
struct Rows {
  Positions starts, columns;
  Array<double> values;
  int block_rows = 1, block_columns = 1;
};

/// y = A x, where `x` has all the ghosts that A has columns for.
void multiply(const Rows& A, In x, Out y);
/// y = |A| |x|.
void multiply_magnitudes(const Rows& A, In x, Out y);
void largest_in_rows(const Rows& A, Out sizes);

/// Removes from `x` its components along an orthonormal basis.
void project_out(std::span<const Values> basis, Out x);
/// An orthonormal basis of the vectors' span. Those that depend on earlier ones are dropped.
std::vector<Values> orthonormalise(std::vector<Values> vectors);

}  // namespace weakform::solver
