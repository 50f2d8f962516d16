#include <weakform/compiler/emit/target.hpp>
#include <weakform/core/names.hpp>

namespace weakform {
namespace {

std::string print_openmp_entries(std::span<const EntryPoint> entries, const std::string& symbol) {
  std::string text =
      concat("using namespace weakform;\nusing namespace weakform::kernel;\n\nextern \"C\" const NamedLoop ",
             symbol, "[] = {\n");
  for (const auto& [name, kernel, strategy] : entries) {
    text += concat("    {\"", name, "\", ", strategy ? "host_loop<" : "host_interpolation<", kernel,
                   strategy ? concat(", Strategy::", name_of(*strategy)) : "", ">()},\n");
  }
  return text + "    {}};\n";
}

}  // namespace

// One source serves vectors of any width. At the widest, 64 bytes, a pass's factors take 64 KiB and a grid's
// values 512 KiB, which the second-level cache holds. Passes that fit the first level are slower, since each
// adds to the whole tensor again.
const Target openmp_target{".cpp",
                           "host_loops.hpp",
                           {.unrolled_products = 3000, .factors = 1024, .grid_values = 8192},
                           print_openmp_entries};

}  // namespace weakform
