#include <weakform/compiler/emit/target.hpp>
#include <weakform/core/names.hpp>

namespace weakform {
namespace {

std::string print_cuda_entries(std::span<const EntryPoint> entries, const std::string& /*symbol*/) {
  std::string text = "using weakform::Strategy;\nusing namespace weakform::kernel;\n";
  for (const auto& [name, kernel, strategy] : entries) {
    text += strategy == Strategy::patch ? concat("\nWEAKFORM_PATCH_ENTRY(", name, ", ", kernel, ")")
                                        : "\nWEAKFORM_ENTRY " + name;
    text += concat("(const Arguments arguments) {\n  ", strategy ? "device_loop<" : "device_interpolation<",
                   kernel, strategy ? concat(", Strategy::", name_of(*strategy)) : "", ">(arguments);\n}\n");
  }
  return text;
}

}  // namespace

const Target cuda_target{".cu", "device_loops.hpp", device_budget, print_cuda_entries};

}  // namespace weakform
