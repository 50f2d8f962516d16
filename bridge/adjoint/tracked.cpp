#include <weakform/bridge/adjoint/tracked.hpp>

#include <weakform/compiler/language/traverse.hpp>
#include <weakform/runtime/comm/halo.hpp>

namespace weakform {
namespace {

std::string_view bytes_of(std::span<const double> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

std::vector<Tracked> inputs_among(std::span<const Scalar> scalars, std::vector<Domain> domains) {
  std::vector<Tracked> inputs;
  for (const SymbolPtr& symbol : symbols_in(scalars)) {
    if (symbol->kind == Kind::constant) {
      inputs.emplace_back(constant_of(*symbol));
      continue;
    }
    if (symbol->kind == Kind::coefficient) inputs.emplace_back(function_of(*symbol));
    domains.push_back(symbol->domain.value());
    domains.insert(domains.end(), symbol->field_domains.begin(), symbol->field_domains.end());
  }
  for (const Domain& domain : domains) {
    const Mesh mesh = mesh_of(domain);
    if (std::ranges::count(inputs, mesh.identity(), &Tracked::identity) == 0) inputs.emplace_back(mesh);
  }
  return inputs;
}

}  // namespace

Tracked::Tracked(Subject subject) : subject_(std::move(subject)) {
  if (auto* function = std::get_if<Function>(&subject_)) *function = function->whole();
}

const void* Tracked::identity() const {
  return std::visit(
      [](const auto& subject) -> const void* {
        if constexpr (requires { subject.identity(); }) {
          return subject.identity();
        } else {
          return subject.values().storage().get();
        }
      },
      subject_);
}

bool Tracked::has_mesh() const {
  const auto* constant = std::get_if<Constant>(&subject_);
  return !constant || constant->mesh();
}

const Mesh& Tracked::mesh() const {
  if (const auto* function = std::get_if<Function>(&subject_)) return function->space().mesh();
  if (const auto* vector = std::get_if<Vector>(&subject_)) return vector->space().mesh();
  if (const auto* constant = std::get_if<Constant>(&subject_)) return constant->mesh().value();
  return std::get<Mesh>(subject_);
}

FunctionSpace Tracked::space() const {
  if (const auto* function = std::get_if<Function>(&subject_)) return function->space();
  if (const auto* vector = std::get_if<Vector>(&subject_)) return vector->space();
  return {std::get<Mesh>(subject_), mesh().geometry()};
}

Array<double> Tracked::array() const {
  if (const auto* function = std::get_if<Function>(&subject_)) return function->values();
  if (const auto* vector = std::get_if<Vector>(&subject_)) return vector->values();
  if (const auto* constant = std::get_if<Constant>(&subject_)) return {constant->values(), Memory::host};
  return mesh().points();
}

std::size_t Tracked::bytes() const {
  if (std::holds_alternative<Constant>(subject_)) return 0;
  const Offset count =
      std::holds_alternative<Mesh>(subject_) ? mesh().node_halo()->total() * mesh().gdim() : space().dim();
  return sizeof(double) * count / mesh().ranks().size();
}

Snapshot Tracked::save() const {
  const Array<double> values = array();
  Snapshot snapshot{Array<double>(values.size())};
  snapshot.values.copy(values);
  return snapshot;
}

void Tracked::restore(const Snapshot& snapshot) const { array().copy(snapshot.values); }

std::uint64_t Tracked::stamp() const {
  const auto* constant = std::get_if<Constant>(&subject_);
  return constant ? std::hash<std::string_view>{}(bytes_of(constant->values())) : array().version();
}

bool Tracked::differs(std::uint64_t stamp, const Snapshot& snapshot) const {
  if (std::holds_alternative<Constant>(subject_)) return stamp != this->stamp();
  // A solve that fails writes the old values back, which is no change.
  const auto same_values = [&] {
    const std::size_t owned =
        std::holds_alternative<Mesh>(subject_) ? snapshot.values.size() : space().dofmap().owned_size();
    return bytes_of(array().read().first(owned)) == bytes_of(snapshot.values.read().first(owned));
  };
  return mesh().ranks().any(stamp != this->stamp() && !same_values());
}

bool Tracked::is_lent() const { return array().storage()->is_lent(); }

std::vector<Tracked> inputs_of(const Form& form) {
  std::vector<Scalar> integrands;
  std::vector<Domain> domains;
  for (const Integral& integral : form.integrals()) {
    integrands.push_back(integral.integrand);
    domains.push_back(integral.measure.domain ? *integral.measure.domain : form.domain());
  }
  return inputs_among(integrands, std::move(domains));
}

std::vector<Tracked> inputs_of(const Expr& e) { return inputs_among(e.scalars(), {}); }

}  // namespace weakform
