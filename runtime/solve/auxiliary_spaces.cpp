// Hiptmair and Xu's preconditioner. What smoothing leaves of an error in H(curl) or H(div) is a smooth vector
// field plus the derivative of a potential, and multigrid finds each of those in a space that suits it.
#include <weakform/runtime/linalg/square_matrix.hpp>
#include <weakform/runtime/solve/cell_coefficients.hpp>
#include <weakform/runtime/solve/derived.hpp>
#include <weakform/runtime/solve/embedding.hpp>

namespace weakform::solver {
namespace {

struct AuxiliarySpace {
  Embeddings ways;
  Preconditioning inverse;
  Values load, solution;

  AuxiliarySpace(Embeddings embeddings, const Function& weights, const SystemMatrix& system,
                 const Recipe& recipe)
      : ways(std::move(embeddings)),
        inverse(precondition_form(system.derived()->model(ways.from, weights, {}), ways.fixed,
                                  NullSpace(ways.from, {}, system.place()), system, recipe)),
        load(ways.from.dofmap().owned_size(), system.place()),
        solution(ways.from, Array<double>(ways.from.dofmap().size()), system.place()) {}
};

class AuxiliarySpaces : public Preconditioner {
 public:
  AuxiliarySpaces(const AssembledMatrix& system, double sign, std::vector<AuxiliarySpace> spaces)
      : space_(system.space()),
        product_(system.fast_product()),
        spaces_(std::move(spaces)),
        diagonal_(unset_like(system.row_sizes())),
        step_(zeros_like(diagonal_)),
        residual_(space_, Array<double>(space_.dofmap().size()), system.place()) {
    // Over the sums of the rows' magnitudes, no eigenvalue exceeds one.
    set(residual_, 1.0);
    multiply_magnitudes(SquareMatrix(system.matrix()).rows, with_ghosts(space_, residual_), diagonal_);
    set(diagonal_, {sign, diagonal_});
  }

  [[nodiscard]] std::string name() const override { return "auxiliary spaces"; }

  void apply(In b, Out x) override {
    smooth(b, x, true);
    product_->multiply(x, residual_);
    set(residual_, b, {-1, residual_});
    const Values whole = with_ghosts(space_, residual_);
    for (auto& [ways, inverse, load, solution] : spaces_)
      for (const auto& [forward, backward] : ways.pairs) {
        multiply(backward, whole, load);
        inverse->apply(load, solution);
        multiply(forward, with_ghosts(ways.from, solution), step_);
        add(1, step_, x);
      }
    smooth(b, x, false);
  }

 private:
  /// Chebyshev's iteration of the fourth kind, which needs no lower bound on the eigenvalues to damp.
  void smooth(In b, Out x, bool from_zero) {
    constexpr int sweeps = 2;
    for (int i = 0; i < sweeps; ++i) {
      const double gain = (8.0 * i + 4) / (2 * i + 3), memory = i == 0 ? 0 : (2.0 * i - 1) / (2 * i + 3);
      if (from_zero && i == 0) {
        set_quotient(step_, {gain, b}, 0.0, diagonal_);
        set(x, step_);
        continue;
      }
      product_->multiply(x, residual_);
      set_quotient(step_, {gain, b}, {-gain, residual_}, diagonal_, {memory, step_});
      add(1, step_, x);
    }
  }

  FunctionSpace space_;
  std::shared_ptr<const LinearOperator> product_;
  std::vector<AuxiliarySpace> spaces_;
  Values diagonal_, step_, residual_;
};

/// The space whose derivatives are the members of this one that have none.
FunctionSpace potentials_of(const FunctionSpace& space) {
  const Element& element = space.element();
  const bool second_kind = element.family() == "N2curl" || element.family() == "BDM";
  const bool curls =
      element.fields().front().basis->mapping == Mapping::contravariant && space.mesh().tdim() == 3;
  return {space.mesh(), curls ? "N1curl" : "Lagrange", element.degree() + (second_kind ? 1 : 0)};
}

/// That of all the coefficients, which must agree.
double common_sign(const CellCoefficients& coefficients, const Ranks& ranks) {
  const auto everywhere = [&](double sign) {
    return !ranks.any(!std::ranges::all_of(coefficients.cells(), [&](const CellIntegrals& cell) {
      return sign * cell.reaction > 0 && sign * cell.diffusion >= 0;
    }));
  };
  if (everywhere(1)) return 1;
  if (everywhere(-1)) return -1;
  throw LinearFailure(
      "the form is not definite: its term without derivatives vanishes or has the other sign.");
}

}  // namespace

Preconditioning precondition_by_auxiliary_spaces(const AssembledMatrix& system, const Recipe& recipe) {
  const FunctionSpace& space = system.space();
  const CellCoefficients coefficients(system, 0);
  const double sign = common_sign(coefficients, system.place().ranks);
  // Mass at the scale of the domain keeps each model regular, whatever the conditions.
  const double area = coefficients.extent() * coefficients.extent();
  const auto cells = coefficients.cells();
  const Function of_vectors = coefficients.weights(2, [&](Index k) {
    return std::array{cells[k].reaction + 0.1 * cells[k].diffusion / area, cells[k].diffusion};
  });
  const Function of_potentials = coefficients.weights(
      2, [&](Index k) { return std::array{0.1 * cells[k].reaction / area, cells[k].reaction}; });

  std::vector<AuxiliarySpace> spaces;
  spaces.emplace_back(embed_components({space.mesh(), "Lagrange", 1}, space, system.fixed()), of_vectors,
                      system, recipe);
  spaces.emplace_back(embed_derivative(potentials_of(space), space, system.fixed()), of_potentials, system,
                      recipe);
  return std::make_unique<AuxiliarySpaces>(system, sign, std::move(spaces));
}

}  // namespace weakform::solver
