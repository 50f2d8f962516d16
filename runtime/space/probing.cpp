#include <weakform/runtime/space/probing.hpp>

#include <weakform/runtime/space/evaluation.hpp>
#include <weakform/runtime/space/ghosts.hpp>

namespace weakform {
namespace {

/// The best that the ranks' cells have said so far of some probes.
class Survey {
 public:
  Survey(const Function& function, std::span<const Probe> probes)
      : function_(function),
        mesh_(function.space().mesh()),
        components_(size_of(function.space().value_shape())),
        probes_(probes),
        claims_(probes.size()),
        values_(probes.size() * components_, std::numeric_limits<double>::quiet_NaN()) {
    update_ghosts(function);
  }

  /// Asks all ranks for the probes that have not been found.
  Survey& search(Reach reach) {
    const Ranks& ranks = mesh_.ranks();
    if (!ranks.any(first_missing() < probes_.size())) return *this;
    std::vector<Unset<Index>> asked;
    std::vector<std::vector<Probe>> questions;
    for (const Box& box : bounds_of_ranks(mesh_, reach)) {
      asked.push_back(indices_where(static_cast<Index>(probes_.size()), [&](Index i) {
        return is_missing(claims_[i]) && box.contains(probes_[i].x);
      }));
      questions.emplace_back().reserve(asked.back().size());
      for (const Index i : asked.back()) questions.back().push_back(probes_[i]);
    }

    std::vector<std::vector<Claim>> claims;
    std::vector<std::vector<double>> values;
    for (const std::vector<Probe>& question : ranks.deliver(std::move(questions))) {
      std::vector<Location> found = locate(mesh_, question, reach);
      std::ranges::transform(found, std::back_inserter(claims.emplace_back()), &Location::claim);
      std::erase_if(found, [](const Location& location) { return location.cell < 0; });
      values.push_back(evaluate(function_, found));
    }
    claims = ranks.deliver(std::move(claims));
    values = ranks.deliver(std::move(values));
    for (int rank = 0; rank < ranks.size(); ++rank) hear(asked[rank], claims[rank], values[rank]);
    return *this;
  }

  /// Refuses on all ranks a probe that has not been found. `advice` ends the message.
  Survey& require_all(std::string_view advice) {
    mesh_.ranks().together([&] {
      const std::size_t missing = first_missing();
      if (missing == probes_.size()) return;
      std::ostringstream point;
      point.precision(std::numeric_limits<double>::digits10);
      for (int axis = 0; axis < mesh_.gdim(); ++axis)
        point << (axis == 0 ? "" : ", ") << probes_[missing].x[axis];
      throw MeshError("the point (", point.str(), ") is outside the mesh", advice);
    });
    return *this;
  }

  /// NaN where nothing was found.
  std::vector<double> take_values() { return std::move(values_); }

 private:
  static bool is_missing(const Claim& claim) { return claim.distance == Box::far; }
  [[nodiscard]] std::size_t first_missing() const {
    return std::ranges::find_if(claims_, is_missing) - claims_.begin();
  }

  /// One rank's answer, with values only for the probes that it found.
  void hear(std::span<const Index> asked, std::span<const Claim> claims, std::span<const double> values) {
    for (std::size_t k = 0; k < asked.size(); ++k) {
      if (is_missing(claims[k])) continue;
      if (claims[k].beats(claims_[asked[k]])) {
        claims_[asked[k]] = claims[k];
        std::ranges::copy(values.first(components_), &values_[asked[k] * components_]);
      }
      values = values.subspan(components_);
    }
  }

  const Function& function_;
  const Mesh& mesh_;
  std::size_t components_;
  std::span<const Probe> probes_;
  std::vector<Claim> claims_;
  std::vector<double> values_;
};

}  // namespace

std::vector<double> evaluate_at(const Function& function, std::span<const double> points, Outside outside) {
  const Mesh& mesh = function.space().mesh();
  require_values_everywhere(function.space(), "`at`");
  std::vector<Probe> probes;
  mesh.ranks().together([&] { probes = probes_at(mesh, points); });
  Survey survey(function, probes);
  survey.search(Reach::inside);
  if (outside == Outside::nearest)
    survey.search(Reach::nearest).require_all(", and has no nearest point there");
  if (outside == Outside::raise)
    survey.require_all(concat(mesh.gdim() > mesh.tdim()
                                  ? "; it has to lie on the cells, not on the shape that they approximate"
                                  : "",
                              R"(. To accept such points, pass outside="nearest" or "nan".)"));
  return survey.take_values();
}

std::vector<double> evaluate_extended(const Function& function, std::span<const Probe> probes) {
  return Survey(function, probes)
      .search(Reach::inside)
      .search(Reach::extended)
      .require_all(
          " of the function that is read there, by over a quarter of a cell. To give such points a value, "
          R"(pass a callable that uses at(x.T, outside="nearest").)")
      .take_values();
}

}  // namespace weakform
