// Compiles for this processor with the C++ compiler on the machine.
#include <weakform/compiler/jit/host.hpp>

#include <algorithm>
#include <array>
#include <fstream>

#include <weakform/compiler/fork.hpp>
#include <weakform/compiler/jit/cache.hpp>
#include <weakform/compiler/jit/evict.hpp>
#include <weakform/compiler/jit/jit.hpp>
#include <weakform/core/shared_library.hpp>

namespace weakform::jit {
namespace fs = std::filesystem;
namespace {

/// GCC has the loader merge tables of the same C++ name across libraries, even local ones. Two forms may well
/// have different tables under one name, so only C names are exported.
constexpr std::string_view exports = "{ local: _Z*; };\n";

/// The compiler as the user gave it, which may have a launcher before it or flags after it.
std::vector<std::string> find_compiler() {
  const char* variable = environment("WEAKFORM_CXX").empty() ? "CXX" : "WEAKFORM_CXX";
  const std::string given = environment(variable);
  std::vector<std::string> words = find_program(given) ? std::vector{given} : split_words(given);
  const bool by_default = words.empty();
  if (by_default) words = {"c++"};
  const std::optional<fs::path> program = find_program(words[0]);
  if (!program) {
    throw BackendError("compiling a form needs a C++ compiler, but ",
                       by_default ? "there is no `c++` on PATH"
                                  : concat("`", words[0], "`, which ", variable, " names, was not found"),
                       ". Install g++ 12 or later, or set WEAKFORM_CXX to a C++20 compiler.");
  }
  words[0] = *program;
  return words;
}

std::vector<std::string> with_flags(std::vector<std::string> command) {
  const std::string flags =
      WEAKFORM_KERNEL_FLAGS " -std=c++20 -fPIC -fno-semantic-interposition -shared -pipe ";
  for (std::string& flag : split_words(flags + environment("WEAKFORM_CXXFLAGS")))
    command.push_back(std::move(flag));
  return command;
}

/// What "native" means here, since one home folder may serve unlike machines.
std::string describe_processor() {
  constexpr std::array fields = {"vendor_id", "cpu family", "model", "flags", "Features", "CPU "};
  std::ifstream file("/proc/cpuinfo");
  std::string description;
  for (std::string line; std::getline(file, line) && !line.empty();) {
    if (std::ranges::any_of(fields, [&](const char* field) { return line.starts_with(field); }))
      description += line + '\n';
  }
  return description;
}

struct Processor {
  std::once_flag read;
  std::string description;
};

std::string identity_of(const std::vector<std::string>& compiler, const Dependency& on) {
  auto& processor = of_this_process<Processor>();
  std::call_once(processor.read, [&] { processor.description = describe_processor(); });
  std::string identity =
      concat(processor.description, exports, join(on.flags), join(on.libraries), on.identity, '\n');
  for (const std::string& word : with_flags(compiler)) identity += word + '\0';
  for (const std::string& word : compiler) {
    if (const auto program = find_program(word)) identity += file_identity(*program);
  }
  return identity;
}

/// Runs the compiler, and gives the bytes of its output.
std::string compile(const std::vector<std::string>& compiler, const std::vector<std::string>& arguments,
                    const std::vector<std::string>& libraries, const fs::path& source_file,
                    const WorkFolder& work) {
  std::vector<std::string> command = compiler;
  command.insert(command.end(), arguments.begin(), arguments.end());
  command.insert(command.end(), {source_file, "-o", work / "object"});
  command = with_flags(command);
  command.insert(command.end(), libraries.begin(), libraries.end());
  if (const auto failure = run(command)) compilation_failed(join(compiler, " "), source_file, *failure);
  std::optional<std::string> bytes = read_file(work / "object");
  if (!bytes) compilation_failed(join(compiler, " "), source_file, "wrote no library");
  return std::move(*bytes);
}

/// They are large, so a process checks each once, and its threads do not each make one.
struct PrecompiledHeaders {
  std::mutex mutex;
  std::map<std::string, fs::path> files;
};

/// A file that includes the dependency's header, and has its precompiled form beside it.
fs::path precompiled(const std::vector<std::string>& compiler, const Dependency& on) {
  auto& [mutex, files] = of_this_process<PrecompiledHeaders>();
  const std::scoped_lock lock(mutex);
  const std::string source = concat("#include <", on.header, ">\n");
  const Recipe recipe{source, {}, identity_of(compiler, on), ".hpp", ".hpp.gch"};
  fs::path& file = files[source + recipe.toolchain];
  if (!file.empty()) mark_used(file.string() + ".gch");
  if (fs::exists(file)) return file;
  file = cached(recipe, [&](const fs::path& source_file, const WorkFolder& work) {
           return compile(compiler, on.flags, {}, source_file, work);
         }).file.replace_extension();
  if (!fs::exists(file)) write_file(file, source);  // any file of the cache may have been deleted
  return file;
}

}  // namespace

std::string host_compiler() { return join(with_flags(find_compiler()), " "); }

const void* load_host_symbol(const std::string& source, const std::string& symbol) {
  // Leaving out libstdc++ halves the time to link.
  return load_host_symbol(source, symbol, {.libraries = {"-nostdlib", "-lm", "-lc", "-lgcc"}});
}

const void* load_host_symbol(const std::string& source, const std::string& symbol, const Dependency& on) {
  const std::vector<std::string> compiler = find_compiler();
  const Recipe recipe{source, included_by(source), identity_of(compiler, on), ".cpp", ".so"};

  const Compile build = [&](const fs::path& source_file, const WorkFolder& work) {
    for (const auto& [name, text] : recipe.headers) write_file(work / "include" / name, text);
    write_file(work / "exports", exports);
    // Ours come first, so that no installed headers stand in for those in the key.
    std::vector<std::string> arguments{"-I", work / "include", "-Xlinker",
                                       "--version-script=" + (work / "exports").string()};
    arguments.insert(arguments.end(), on.flags.begin(), on.flags.end());
    if (!on.header.empty()) arguments.insert(arguments.end(), {"-include", precompiled(compiler, on)});
    return compile(compiler, arguments, on.libraries, source_file, work);
  };

  const fs::path file = cached(recipe, build).file;
  SharedLibrary library(file);
  // Another process may have chosen to evict it just before it was marked as used.
  if (!library && !fs::exists(file)) library = SharedLibrary(cached(recipe, build).file);
  if (!library) {
    throw BackendError("cannot load a compiled kernel: ", library.failure(),
                       ". If that disk is mounted noexec, set WEAKFORM_CACHE_DIR to a folder on another.");
  }
  return library[symbol];
}

}  // namespace weakform::jit
