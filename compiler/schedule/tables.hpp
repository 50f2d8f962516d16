#pragma once

#include <weakform/compiler/schedule/loops.hpp>
#include <weakform/compiler/schedule/names.hpp>

namespace weakform {

/// What a table can depend on besides basis functions: a value, or how many there are, for each.
struct Where {
  int facet, other_facet, symmetry, pass, point;
};

/// The extents of something that depends on none of them.
inline constexpr Where anywhere{1, 1, 1, 1, 1};

class Tables;

/// Numbers that a kernel reads. They are declared only if it does.
class TableView {
 public:
  /// Whether it is the same at every point, and for every facet and pass.
  [[nodiscard]] bool known() const { return subscripts_.empty(); }
  /// All of a known table.
  [[nodiscard]] std::span<const double> values() const { return table_->values; }

  /// Whether this entry of the last axis is zero wherever the kernel is.
  [[nodiscard]] bool always_zero(int column) const;

  /// Whether it equals that of another table wherever the kernel is.
  [[nodiscard]] bool agrees_with(const TableView& other, int column) const;

  /// The block that applies where the kernel is.
  [[nodiscard]] ir::Reference block() const;
  /// An entry of that block.
  [[nodiscard]] Scalar operator()(const ir::Subscripts& subscripts = {}) const;

 private:
  friend class Tables;
  Tables* owner_ = nullptr;
  std::shared_ptr<ir::Table> table_;
  ir::Subscripts subscripts_;
};

/// The tables of one kernel. Equal ones are shared, and none has an axis along which it does not vary.
class Tables {
 public:
  explicit Tables(Names& names) : names_(names) {}

  /// `fill` sets a zeroed block of shape `block` for each place within `extents`.
  TableView make(std::string name, std::string comment, Where extents, const Shape& block,
                 const std::function<void(const Where&, std::span<double>)>& fill);

  /// Declares a table of indices, and returns its name.
  std::string indices(std::string name, std::string comment, const Shape& extents,
                      std::span<const int> values);

  [[nodiscard]] const std::vector<ir::Table>& declared() const { return declared_; }

 private:
  friend class TableView;
  const std::string& declare(const ir::Table& table);

  Names& names_;
  std::vector<ir::Table> declared_;
};

/// numerator / denominator.
struct Fraction {
  double numerator, denominator;
};

/// The simplest fraction within `tolerance` of x, if its denominator is small.
std::optional<Fraction> fraction_near(double x, double tolerance);

}  // namespace weakform
