#include <weakform/compiler/schedule/tables.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

namespace weakform {
namespace {

/// Basix's tables are good to about this, relative to their largest entry.
constexpr double rounding_noise = 1e-14;
constexpr double largest_denominator = 1e5;

/// Restores the zeros, ones and repeats that rounding hid. Returns how far apart equal values may still be.
double remove_noise(std::vector<double>& values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  for (double& value : values) {
    if (const auto exact = fraction_near(value, rounding_noise * largest))
      value = exact->numerator / exact->denominator + 0.0;
  }
  return 4 * rounding_noise * largest;
}

/// Keeps one slice of an axis, if all are equal. Each has `inner` consecutive values.
bool collapse(std::vector<double>& values, std::size_t extent, std::size_t inner, double tolerance) {
  std::vector<double> first;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const std::size_t slice = k / inner % extent;
    if (std::abs(values[k] - values[k - slice * inner]) > tolerance) return false;
    if (slice == 0) first.push_back(values[k]);
  }
  values = std::move(first);
  return true;
}

}  // namespace

std::optional<Fraction> fraction_near(double x, double tolerance) {
  // The convergents of x's continued fraction.
  Fraction before{1, 0};
  Fraction now{std::round(x), 1};
  for (double rest = x - now.numerator; std::abs(now.denominator) <= largest_denominator;) {
    if (std::abs(now.numerator / now.denominator - x) <= tolerance) {
      return now.denominator > 0 ? now : Fraction{-now.numerator, -now.denominator};
    }
    const double term = std::round(1 / rest);
    rest = 1 / rest - term;
    before = std::exchange(
        now, {term * now.numerator + before.numerator, term * now.denominator + before.denominator});
  }
  return std::nullopt;
}

bool TableView::always_zero(int column) const {
  for (std::size_t k = column; k < table_->values.size(); k += table_->extents.back()) {
    if (table_->values[k] != 0) return false;
  }
  return true;
}

bool TableView::agrees_with(const TableView& other, int column) const {
  if (subscripts_ != other.subscripts_ || table_->extents != other.table_->extents) return false;
  double largest = 0, difference = 0;
  for (std::size_t k = column; k < table_->values.size(); k += table_->extents.back()) {
    largest = std::max(largest, std::abs(table_->values[k]));
    difference = std::max(difference, std::abs(table_->values[k] - other.table_->values[k]));
  }
  return difference <= rounding_noise * largest;
}

ir::Reference TableView::block() const { return {ir::Storage::table, owner_->declare(*table_), subscripts_}; }

Scalar TableView::operator()(const ir::Subscripts& subscripts) const {
  if (table_->values.size() == 1) return table_->values[0];
  ir::Reference entry = block();
  entry.subscripts.insert(entry.subscripts.end(), subscripts.begin(), subscripts.end());
  return ir::read(entry);
}

TableView Tables::make(std::string name, std::string comment, Where extents, const Shape& block,
                       const std::function<void(const Where&, std::span<double>)>& fill) {
  constexpr std::array axes{&Where::facet, &Where::other_facet, &Where::symmetry, &Where::pass,
                            &Where::point};
  constexpr std::array variables{ir::facet, ir::other_facet, ir::symmetry, ir::pass, ir::q};
  const std::size_t block_size = size_of(block);
  std::size_t places = 1;
  for (const auto axis : axes) places *= extents.*axis;

  std::vector<double> values(places * block_size);
  for (std::size_t place = 0; place < places; ++place) {
    Where where{};
    std::size_t inner = places;
    for (const auto axis : axes) {
      inner /= extents.*axis;
      where.*axis = static_cast<int>(place / inner % (extents.*axis));
    }
    fill(where, std::span(values).subspan(place * block_size, block_size));
  }

  TableView view;
  Shape kept;
  const double tolerance = remove_noise(values);
  for (std::size_t a = 0; a < axes.size(); ++a) {
    const int extent = extents.*axes[a];
    places /= extent;
    if (extent == 1 || collapse(values, extent, places * block_size, tolerance)) continue;
    kept.push_back(extent);
    view.subscripts_.emplace_back(variables[a]);
  }
  kept.insert(kept.end(), block.begin(), block.end());
  view.owner_ = this;
  view.table_ =
      std::make_shared<ir::Table>(ir::Table{std::move(name), std::move(comment), kept, std::move(values)});
  return view;
}

std::string Tables::indices(std::string name, std::string comment, const Shape& extents,
                            std::span<const int> values) {
  return declare({std::move(name), std::move(comment), extents, {values.begin(), values.end()}, true});
}

const std::string& Tables::declare(const ir::Table& table) {
  for (const ir::Table& other : declared_) {
    if (other.whole == table.whole && other.extents == table.extents && other.values == table.values)
      return other.name;
  }
  declared_.push_back(table);
  return declared_.back().name = names_.take(table.name);
}

}  // namespace weakform
