#include "translate.hpp"

#include <regex>

#include <weakform/compiler/jit/headers.hpp>
#include <weakform/compiler/jit/system.hpp>
#include <weakform/core/text.hpp>

namespace weakform::jit {
const Headers& dialect_headers();
}

namespace emulator {
namespace {

using namespace weakform::jit;
using weakform::concat;

/// These make a module call gpu/writes.cpp before each store, and at a misaligned access.
constexpr std::string_view watch_accesses =
    "-fsanitize=kernel-address,alignment -fno-sanitize-recover=alignment --param=asan-instrument-reads=0 "
    "--param=asan-instrumentation-with-call-threshold=0 --param=asan-stack=0 --param=asan-globals=0";

/// Replaces each stretch from `opening` up to the next of the characters `closers`.
template <class Rewrite>
std::string rewrite_each(const std::string& text, std::string_view opening, const char* closers,
                         Rewrite rewrite) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t start = 0; (start = text.find(opening, done)) != std::string::npos;) {
    result.append(text, done, start - done);
    start += opening.size();
    done = std::min(text.find_first_of(closers, start), text.size());
    result += rewrite(text.substr(start, done - start));
  }
  return result.append(text, done);
}

/// Exports the description of a kernel, given what follows its __global__.
std::string describe_kernel(std::string signature) {
  constexpr std::string_view keyword = "__launch_bounds__";
  std::string bounds = "()";
  if (const std::size_t start = signature.find(keyword); start != std::string::npos) {
    const std::size_t open = signature.find('(', start);
    std::size_t end = open + 1;
    for (int depth = 1; depth > 0; ++end) depth += (signature.at(end) == '(') - (signature.at(end) == ')');
    bounds = signature.substr(open, end - open);
    signature.erase(start, end - start);
  }
  static const std::regex before_parameters(R"((\w+)\s*\()");
  std::smatch name;
  std::regex_search(signature, name, before_parameters);
  return concat(signature, "; extern \"C\" const emulator::Kernel emulated_", name[1],
                " = emulator::describe<", name[1], ">", bounds, ";", signature);
}

/// Turns `T name[]`, which follows `extern __shared__`, into a pointer to the launch's shared memory.
std::string point_to_dynamic_shared(const std::string& declaration) {
  static const std::regex array(R"((\w+)\s*\[\s*\])");
  return std::regex_replace(declaration, array, "* const $1 = emulator::DynamicShared{}");
}

std::optional<std::string> run_compiler(const std::string& flags, std::vector<std::string> command) {
  const std::vector<std::string> first = split_words("-std=c++20 -w " + flags);
  command.insert(command.begin(), first.begin(), first.end());
  command.insert(command.begin(), HOST_COMPILER);
  return run(command);
}

}  // namespace

Translation translate(const std::filesystem::path& source, int architecture,
                      const std::vector<std::string>& options) {
  const WorkFolder work(std::filesystem::temp_directory_path());
  for (const auto& [name, text] : dialect_headers()) write_file(work / name, text);

  // Kernels are often defined by macros, so they can be found only after preprocessing.
  std::vector<std::string> arguments = options;
  arguments.insert(arguments.end(),
                   {concat("-D__CUDA_ARCH__=", 10 * architecture), "-include",
                    work / "weakform/tests/emulator/dialect.hpp", source, "-o", work / "module.ii"});
  if (const auto errors = run_compiler("-E -nostdinc -x c++", arguments)) return {"", *errors};

  std::string text = *read_file(work / "module.ii");
  text = rewrite_each(text, "__global__", "{;", describe_kernel);
  text = rewrite_each(text, "extern thread_local", ";", point_to_dynamic_shared);
  write_file(work / "module.ii", text);

  // The loader would merge tables of the same C++ name across modules. Local variables start as garbage.
  write_file(work / "exports", "{ local: _Z*; };");
  if (const auto errors =
          run_compiler("-Og -pipe -fPIC -fno-semantic-interposition -fno-exceptions -fno-math-errno "
                       "-ftrivial-auto-var-init=pattern -shared -nostdlib " +
                           std::string(watch_accesses),
                       {work / "module.ii", "-o", work / "module.so", "-Xlinker",
                        "--version-script=" + (work / "exports").string(), "-lm", "-lc", "-lgcc"})) {
    return {"", *errors};
  }
  return {*read_file(work / "module.so"), ""};
}

}  // namespace emulator
