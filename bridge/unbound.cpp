#include <weakform/bridge/unbound.hpp>

#include <algorithm>
#include <map>

#include <weakform/bridge/jit_code.hpp>
#include <weakform/bridge/number_roles.hpp>
#include <weakform/compiler/fork.hpp>
#include <weakform/compiler/passes/place.hpp>
#include <weakform/core/activity.hpp>
#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/space/fields.hpp>

namespace weakform {
namespace {

/// After so many kernels for one structure, the next reads all its numbers, and so is the last.
constexpr std::size_t most_specialised_kernels = 5;
constexpr std::size_t most_remembered_symmetries = 32;

/// A kernel that reads stand-ins.
struct UnboundKernel {
  NumberRoles roles;
  /// The constant that holds the inputs of `roles`.
  SymbolPtr inputs;
  std::shared_ptr<KernelCode> code;
  std::vector<SymbolPtr> coefficients, constants;
  bool square, symmetric;
  std::optional<FieldPairs> fields;
};

/// The kernels of one structure. Each serves all numbers that those before it do.
struct Family {
  std::vector<std::shared_ptr<const UnboundKernel>> kernels;
  std::map<std::vector<double>, bool> symmetric_with;
};

struct StructureHash {
  std::size_t operator()(const Structure& s) const {
    std::size_t hash = std::hash<std::string>{}(s.details);
    for (const Scalar& node : s.nodes) hash = 31 * hash + Scalar::Hash{}(node);
    return hash;
  }
};

/// The structure's nodes stay alive here, so that equal ones are found again.
Family& family_of(const Structure& structure) {
  static std::unordered_map<Structure, Family, StructureHash> families;
  const std::scoped_lock lock(lock_of<Family>());
  return families[structure];
}

/// One call of `shared_kernel`.
class KernelSearch {
 public:
  KernelSearch(const Structure& structure, const Anonymiser& anonymiser, const Lowering& lower)
      : structure_(structure), anonymiser_(anonymiser), lower_(lower), family_(family_of(structure)) {}

  /// The oldest that serves, so that the same numbers always give the same bits.
  const UnboundKernel& kernel() {
    std::unique_lock lock(lock_of<Family>());
    const auto& known = family_.kernels;
    for (const auto& kernel : known) {
      if (kernel->roles.serves(numbers())) return *kernel;
    }
    NumberRoles roles = known.empty()                             ? NumberRoles(numbers())
                        : known.size() < most_specialised_kernels ? known.back()->roles.widened_to(numbers())
                                                                  : known.back()->roles.widest();
    lock.unlock();
    auto made = std::make_shared<const UnboundKernel>(make_kernel(std::move(roles)));
    lock.lock();
    return *family_.kernels.emplace_back(std::move(made));
  }

  /// Symmetry may rest on a relation between numbers that a kernel reads as unrelated inputs.
  bool is_symmetric(const UnboundKernel& kernel) {
    if (kernel.symmetric || !kernel.square || !kernel.inputs) return kernel.symmetric;
    auto& known = family_.symmetric_with;
    std::unique_lock lock(lock_of<Family>());
    if (const auto found = known.find(numbers()); found != known.end()) return found->second;
    lock.unlock();
    const bool symmetric = lower_with(NumberRoles(numbers()), nullptr).symmetric;
    lock.lock();
    if (known.size() >= most_remembered_symmetries) known.clear();
    return known[numbers()] = symmetric;
  }

 private:
  [[nodiscard]] const std::vector<double>& numbers() const { return anonymiser_.numbers(); }

  [[nodiscard]] ReferenceIntegrand lower_with(const NumberRoles& roles, const SymbolPtr& inputs) const {
    const Activity timed("lower forms");
    Rewriter fill_in = rewrite_terminals([&](const Terminal& terminal) -> Scalar {
      if (!anonymiser_.stands_for_number(terminal)) return terminal;
      if (const auto input = roles.input_of(terminal.component)) return Terminal{inputs, *input};
      return numbers()[terminal.component];
    });
    std::vector<Scalar> nodes;
    std::ranges::transform(structure_.nodes, std::back_inserter(nodes), std::ref(fill_in));
    return lower_(nodes);
  }

  [[nodiscard]] UnboundKernel make_kernel(NumberRoles roles) const {
    const SymbolPtr inputs =
        roles.num_inputs() > 0 ? anonymiser_.new_constant("numbers", {roles.num_inputs()}) : nullptr;
    const ReferenceIntegrand integrand = lower_with(roles, inputs);
    const bool vanishes = integrand.quadrature_degree && integrand.monomials.empty();
    return {.roles = std::move(roles),
            .inputs = inputs,
            .code = vanishes ? nullptr : compile_on_demand(integrand, std::nullopt, structure_.only_diagonal),
            .coefficients = integrand.coefficients,
            .constants = integrand.constants,
            .square = integrand.elements.size() == 2 && integrand.elements[0] == integrand.elements[1],
            .symmetric = integrand.symmetric,
            .fields = joined_fields(integrand)};
  }

  const Structure& structure_;
  const Anonymiser& anonymiser_;
  const Lowering& lower_;
  Family& family_;
};

}  // namespace

SharedKernel shared_kernel(Structure structure, const Anonymiser& anonymiser, const Mesh& mesh,
                           const Lowering& lower) {
  // Ranks compile together, so what one has done alone must not change which kernel it takes.
  if (mesh.ranks().distributed()) structure.details += " on all ranks";
  KernelSearch search(structure, anonymiser, lower);
  const UnboundKernel& kernel = search.kernel();

  BoundKernel bound{kernel.code, {}, {}};
  std::vector<FieldUses> uses;
  for (const SymbolPtr& symbol : kernel.coefficients) {
    if (symbol->kind == Kind::point_weights) continue;
    const bool users = symbol->kind == Kind::coefficient;
    bound.coefficients.push_back(users ? function_of(anonymiser.original(symbol)) : orientation_of(mesh));
    uses.push_back(fields_used(users ? anonymiser.original(symbol) : *symbol));
  }
  for (const SymbolPtr& symbol : kernel.constants) {
    bound.constants.push_back(symbol == kernel.inputs
                                  ? Constant(mesh, kernel.roles.inputs_for(anonymiser.numbers()))
                                  : constant_of(anonymiser.original(symbol)));
  }
  return {std::move(bound), search.is_symmetric(kernel), kernel.fields, std::move(uses)};
}

}  // namespace weakform
