// What a tape watches, saves and puts back: functions, constants, vectors and the coordinates of meshes.
#pragma once

#include <weakform/bridge/bridge.hpp>
#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/linalg/vector.hpp>

namespace weakform {

/// A copy of a Tracked's values. It stays on the device if they were there.
struct Snapshot {
  Array<double> values;
};

class Tracked {
 public:
  using Subject = std::variant<Function, Constant, Mesh, Vector>;

  /// A part of a function stands for the whole.
  explicit Tracked(Subject subject);

  [[nodiscard]] const Subject& subject() const { return subject_; }
  [[nodiscard]] const void* identity() const;
  /// Only a constant may have none.
  [[nodiscard]] bool has_mesh() const;
  [[nodiscard]] const Mesh& mesh() const;
  /// That of its derivatives: for a mesh, the space of its geometry. A constant has none.
  [[nodiscard]] FunctionSpace space() const;
  /// The memory that a snapshot takes on an average rank, which all ranks agree on. A constant counts as 0.
  [[nodiscard]] std::size_t bytes() const;

  [[nodiscard]] Snapshot save() const;
  void restore(const Snapshot& snapshot) const;

  /// Equal at two times only if the values are.
  [[nodiscard]] std::uint64_t stamp() const;
  /// Whether the values differ from those that had this stamp and snapshot. Collective, but for a constant.
  [[nodiscard]] bool differs(std::uint64_t stamp, const Snapshot& snapshot) const;
  /// Whether someone keeps a view of the values.
  [[nodiscard]] bool is_lent() const;

 private:
  [[nodiscard]] Array<double> array() const;

  Subject subject_;
};

/// The functions, constants and meshes that it reads, each once.
std::vector<Tracked> inputs_of(const Form& form);
std::vector<Tracked> inputs_of(const Expr& e);

}  // namespace weakform
