#include <weakform/runtime/assembly/generated_form.hpp>

#include <map>
#include <mutex>

#include <weakform/core/error.hpp>
#include <weakform/core/names.hpp>

namespace weakform {
namespace {

device::Module loaded(const unsigned char* image) {
  static std::mutex mutex;
  static std::map<const unsigned char*, device::Module> modules;
  const std::scoped_lock lock(mutex);
  return modules.try_emplace(image, image).first->second;
}

/// A kernel that was built with the application.
class EmbeddedCode : public KernelCode {
 public:
  EmbeddedCode(std::string form, std::string name, const kernel::NamedLoop* loops, const unsigned char* image,
               const kernel::KokkosLoop* kokkos)
      : form_(std::move(form)), name_(std::move(name)), loops_(loops), image_(image), kokkos_(kokkos) {}

  Loop loop(Backend backend, Strategy strategy) override {
    require(backend, strategy);
    if (backend == Backend::cuda) return DeviceLoop{loaded(image_), entry(strategy)};
    if (backend == Backend::kokkos) return find(kokkos_, strategy);
    return find(loops_, strategy)->loop;
  }

  [[nodiscard]] bool offers(Backend backend, Strategy strategy) const override {
    if (backend == Backend::kokkos) return find(kokkos_, strategy) != nullptr;
    return backend == Backend::cuda ? image_ && loaded(image_).has(entry(strategy))
                                    : find(loops_, strategy) != nullptr;
  }

 private:
  [[nodiscard]] std::string entry(Strategy strategy) const {
    return name_ + "_" + std::string(name_of(strategy));
  }

  template <class Named>
  [[nodiscard]] const Named* find(const Named* loops, Strategy strategy) const {
    const std::string name = entry(strategy);
    for (const Named* loop = loops; loop && loop->name; ++loop) {
      if (name == loop->name) return loop;
    }
    return nullptr;
  }

  void require(Backend backend, Strategy strategy) const {
    const std::array<const void*, 3> targets{loops_, image_, kokkos_};
    if (!targets.at(static_cast<int>(backend))) {
      throw BackendError("this program has no ", name_of(backend), " kernels for ", form_, ". Add ",
                         name_of(backend), " to the TARGETS of weakform_add_forms.");
    }
    if (offers(backend, strategy)) return;
    throw BackendError(
        "this program has no ", name_of(backend), " kernel for ", form_, " in the strategy \"",
        name_of(strategy),
        "\". Its source was emitted for another strategy, or from an earlier version of the form file.");
  }

  std::string form_, name_;
  const kernel::NamedLoop* loops_;
  const unsigned char* image_;
  const kernel::KokkosLoop* kokkos_;
};

std::string describe_geometry(const Element& geometry) {
  const Field& field = geometry.fields().front();
  return concat(name_of(geometry.cell()), " cells of degree ", field.basis->degree, " in ", field.copies,
                " dimensions");
}

Mesh ancestor_of(const Mesh& mesh, std::size_t generations) {
  return generations > 0 && mesh.parent() ? ancestor_of(*mesh.parent(), generations - 1) : mesh;
}

}  // namespace

GeneratedForm::GeneratedForm(Definition definition, Mesh mesh)
    : definition_(std::move(definition)), mesh_(std::move(mesh)) {
  if (mesh_.geometry() == definition_.geometry) return;
  throw FormError(definition_.name, " was compiled for ", describe_geometry(definition_.geometry),
                  ", but the mesh has ", describe_geometry(mesh_.geometry()),
                  ". Change the mesh in the form file.");
}

GeneratedForm::GeneratedForm(const Definition& definition, const FunctionSpace& test,
                             const FunctionSpace& trial)
    : GeneratedForm(definition, ancestor_of(test.mesh(), definition.home.size())) {
  if (!definition_.elements.empty())
    require_element("its test function", test, definition_.elements[0], homes_of(0));
  if (definition_.elements.size() > 1)
    require_element("its trial function", trial, definition_.elements[1], homes_of(1));
}

Homes GeneratedForm::homes_of(std::size_t argument) const {
  return definition_.homes.empty() ? Homes() : definition_.homes[argument];
}

Mesh GeneratedForm::mesh(const SubmeshPath& path) const {
  Mesh part = mesh_;
  for (const auto& [taken, tags] : path) part = part.submesh(taken, tags);
  return part;
}

void GeneratedForm::require_element(std::string_view what, const FunctionSpace& given, const Element& element,
                                    const Homes& homes) const {
  bool at_home = given.spans_meshes() == (homes.size() > 1) && (!homes.empty() || given.mesh() == mesh_);
  for (int k = 0; at_home && k < std::ssize(homes); ++k)
    at_home = (given.spans_meshes() ? given.sub(k) : given).mesh() == mesh(homes[k]);
  if (!at_home) throw FormError(definition_.name, " has ", what, " on another mesh than its own.");
  if (given.element() == element) return;
  throw FormError(definition_.name, " was compiled with ", what, " in ", element.name(), ", but is given ",
                  given.element().name(), ".");
}

FunctionSpace GeneratedForm::space(std::size_t number) const {
  if (number >= definition_.elements.size())
    throw FormError(definition_.name, " has no ", number == 0 ? "test" : "trial", " function.");
  const Element& element = definition_.elements[number];
  const Homes homes = homes_of(number);
  if (homes.size() < 2) return {homes.empty() ? mesh_ : mesh(homes[0]), element};
  std::vector<FunctionSpace> parts;
  parts.reserve(homes.size());
  for (int k = 0; k < std::ssize(homes); ++k) parts.emplace_back(mesh(homes[k]), element.part(k));
  return FunctionSpace::mixed(parts);
}

Function GeneratedForm::given(std::string_view name, const CoefficientValue& value, const Element& element,
                              const Homes& homes) const {
  if (!value)
    throw FormError(definition_.name, " needs its coefficient `", name, "`. Set that member to a Function.");
  require_element(concat("`", name, "`"), value->space(), element, homes);
  if (value->space().path().empty()) return *value;
  throw FormError("the coefficient `", name, "` of ", definition_.name,
                  " is a part of a function. Give it the part's collapse().");
}

Constant GeneratedForm::given(std::string_view name, const ConstantValue& value, const Shape& shape,
                              bool complex) const {
  if (std::holds_alternative<std::monostate>(value)) {
    throw FormError(definition_.name, " needs its constant `", name,
                    "`. Set that member to a number or a Constant.");
  }
  const auto as_constant = [&]<class T>(const T& held) -> Constant {
    if constexpr (std::is_same_v<T, Constant>) {
      return held;
    } else if constexpr (std::is_same_v<T, std::vector<double>>) {
      return std::ssize(held) == size_of(shape) * (complex ? 2 : 1) ? Constant(mesh_, held, shape, complex)
                                                                    : Constant(mesh_, held);
    } else if constexpr (std::is_same_v<T, std::monostate>) {
      internal_error("a constant without a value");
    } else {
      return complex ? Constant(mesh_, std::complex<double>(held)) : Constant(mesh_, held);
    }
  };
  Constant constant = std::visit(as_constant, value);
  if (constant.shape() != shape)
    throw FormError("the constant `", name, "` of ", definition_.name, " has shape ", describe(shape),
                    ", but is given one of shape ", describe(constant.shape()), ".");
  if (constant.is_complex() != complex)
    throw FormError("the constant `", name, "` of ", definition_.name, " is ", complex ? "complex" : "real",
                    ", and its value is not.");
  return constant;
}

std::shared_ptr<KernelCode> GeneratedForm::kernel(const std::string& name) const {
  return std::make_shared<EmbeddedCode>(definition_.name, name, definition_.host, definition_.device,
                                        definition_.kokkos);
}

CompiledForm GeneratedForm::with(std::vector<CompiledIntegral> integrals) const {
  CompiledForm form{mesh(definition_.home),     {},
                    std::move(integrals),       definition_.symmetric,
                    definition_.complex_linear, definition_.complex_symmetric};
  for (std::size_t number = 0; number < definition_.elements.size(); ++number)
    form.spaces.push_back(space(number));
  return form;
}

}  // namespace weakform
