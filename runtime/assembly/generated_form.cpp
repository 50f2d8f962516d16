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

}  // namespace

GeneratedForm::GeneratedForm(Definition definition, Mesh mesh)
    : definition_(std::move(definition)), mesh_(std::move(mesh)) {
  if (mesh_.geometry() == definition_.geometry) return;
  throw FormError(definition_.name, " was compiled for ", describe_geometry(definition_.geometry),
                  ", but the mesh has ", describe_geometry(mesh_.geometry()),
                  ". Change the mesh in the form file.");
}

GeneratedForm::GeneratedForm(Definition definition, const FunctionSpace& test, const FunctionSpace& trial)
    : GeneratedForm(std::move(definition), test.mesh()) {
  if (!definition_.elements.empty()) require_element("its test function", test, definition_.elements[0]);
  if (definition_.elements.size() > 1) require_element("its trial function", trial, definition_.elements[1]);
}

void GeneratedForm::require_element(std::string_view what, const FunctionSpace& given,
                                    const Element& element) const {
  if (given.mesh() != mesh_)
    throw FormError(definition_.name, " has ", what, " on another mesh than its own.");
  if (given.element() == element) return;
  throw FormError(definition_.name, " was compiled with ", what, " in ", element.name(), ", but is given ",
                  given.element().name(), ".");
}

FunctionSpace GeneratedForm::space(std::size_t number) const {
  if (number < definition_.elements.size()) return {mesh_, definition_.elements[number]};
  throw FormError(definition_.name, " has no ", number == 0 ? "test" : "trial", " function.");
}

Function GeneratedForm::given(std::string_view name, const CoefficientValue& value,
                              const Element& element) const {
  if (!value)
    throw FormError(definition_.name, " needs its coefficient `", name, "`. Set that member to a Function.");
  require_element(concat("`", name, "`"), value->space(), element);
  if (value->space().path().empty()) return *value;
  throw FormError("the coefficient `", name, "` of ", definition_.name,
                  " is a part of a function. Give it the part's collapse().");
}

Constant GeneratedForm::given(std::string_view name, const ConstantValue& value, const Shape& shape) const {
  if (std::holds_alternative<std::monostate>(value)) {
    throw FormError(definition_.name, " needs its constant `", name,
                    "`. Set that member to a number or a Constant.");
  }
  const auto* number = std::get_if<double>(&value);
  const auto* numbers = std::get_if<std::vector<double>>(&value);
  if (numbers && std::ssize(*numbers) == size_of(shape)) return {mesh_, *numbers, shape};
  Constant constant = number    ? Constant(mesh_, *number)
                      : numbers ? Constant(mesh_, *numbers)
                                : std::get<Constant>(value);
  if (constant.shape() == shape) return constant;
  throw FormError("the constant `", name, "` of ", definition_.name, " has shape ", describe(shape),
                  ", but is given one of shape ", describe(constant.shape()), ".");
}

std::shared_ptr<KernelCode> GeneratedForm::kernel(const std::string& name) const {
  return std::make_shared<EmbeddedCode>(definition_.name, name, definition_.host, definition_.device,
                                        definition_.kokkos);
}

CompiledForm GeneratedForm::with(std::vector<CompiledIntegral> integrals) const {
  CompiledForm form{mesh_, {}, std::move(integrals), definition_.symmetric};
  for (std::size_t number = 0; number < definition_.elements.size(); ++number)
    form.spaces.push_back(space(number));
  return form;
}

}  // namespace weakform
