#include <sys/resource.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cmath>
#include <csignal>
#include <future>

#include <weakform/compiler/jit/cache.hpp>
#include <weakform/compiler/jit/jit.hpp>
#include <weakform/compiler/jit/sha256.hpp>
#include <weakform/core/error.hpp>

namespace fs = std::filesystem;
using namespace weakform;
using Catch::Matchers::ContainsSubstring;

namespace {

/// An empty cache, under a name that a shell or a linker would trip on. Puts the environment back afterwards.
class Sandbox {
  jit::WorkFolder work_{fs::temp_directory_path()};
  std::map<std::string, std::string> before_;

 public:
  const fs::path root = fs::canonical(work_ / ".");
  const fs::path cache = root / "it's a \"cache\", $(really)";
  const fs::path spare = root / concat("weakform-", geteuid());

  Sandbox() {
    set("WEAKFORM_CACHE_DIR", cache);
    set("TMPDIR", root);
  }
  ~Sandbox() {
    for (const auto& [name, value] : before_) setenv(name.c_str(), value.c_str(), 1);
    if (before_["TMPDIR"].empty()) unsetenv("TMPDIR");
  }

  void set(const std::string& name, const std::string& value) {
    before_.emplace(name, jit::environment(name.c_str()));
    setenv(name.c_str(), value.c_str(), 1);
  }

  /// Makes a shell script the compiler. It ends by running the real one.
  void wrap_compiler(const std::string& script) {
    const fs::path file = root / "my compiler";
    jit::write_file(file, concat("#!/bin/sh\ncd ", root, "\n", script, "\nexec c++ \"$@\"\n"));
    fs::permissions(file, fs::perms::owner_all);
    set("WEAKFORM_CXX", file);
  }

  [[nodiscard]] std::vector<fs::path> entries(std::string_view extension) const {
    std::vector<fs::path> files;
    for (const auto& entry : fs::directory_iterator(cache)) {
      if (entry.path().extension() == extension) files.push_back(entry);
    }
    return files;
  }
};

std::string source_of(const std::string& value) {
  return concat("extern \"C\" const int answer = ", value, ";\n");
}

int compiled(const std::string& value) {
  return *static_cast<const int*>(jit::load_host_symbol(source_of(value), "answer"));
}

template <class Work>
std::size_t compilations_in(Work work) {
  const std::size_t before = jit::counts().compilations;
  work();
  return jit::counts().compilations - before;
}

template <class Check>
pid_t start_process(Check check) {
  const pid_t child = fork();
  if (child != 0) return child;
  std::signal(SIGTERM, SIG_DFL);
  try {
    _exit(check() ? 0 : 1);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    _exit(2);
  }
}

bool succeeds(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

}  // namespace

TEST_CASE("SHA-256 gives the digests of the standard's examples") {
  CHECK(jit::sha256("") == "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  CHECK(jit::sha256("abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  CHECK(jit::sha256("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq") ==
        "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
  CHECK(jit::sha256(std::string(1'000'000, 'a')) ==
        "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

TEST_CASE_METHOD(Sandbox, "a source has the kernel headers and the maths library") {
  const std::string source = R"(#include <weakform/runtime/kernel/contract.hpp>
    extern "C" double f(weakform::Index i) { return __builtin_exp(i); })";
  const auto f = reinterpret_cast<double (*)(int)>(const_cast<void*>(jit::load_host_symbol(source, "f")));
  CHECK(f(2) == std::exp(2.0));
  CHECK(jit::read_file(entries(".cpp").at(0)) == source);
  CHECK(jit::cache_folder() == cache);
  CHECK_THROWS_WITH(jit::load_host_symbol(source, "g"), ContainsSubstring("no symbol `g`"));
  CHECK(jit::included_by("#include <weakform/runtime/kernel/host_loops.hpp>")
            .contains("weakform/runtime/kernel/contract.hpp"));
  CHECK(!jit::included_by(source).contains("weakform/runtime/kernel/host_loops.hpp"));
  CHECK(jit::included_by("int i;").empty());
}

TEST_CASE_METHOD(Sandbox, "two kernels may each have a table of the same name") {
  for (const int value : {3, 4}) {
    const std::string source = concat("struct a { static constexpr int table[] = {", value,
                                      "}; };\nextern \"C\" const int* const table = a::table;");
    CHECK(**static_cast<const int* const*>(jit::load_host_symbol(source, "table")) == value);
  }
}

TEST_CASE_METHOD(Sandbox, "a hit starts no compiler, and a new source, flag or compiler is a miss") {
  wrap_compiler("echo >> runs");
  const auto runs = [&] { return fs::file_size(root / "runs"); };
  set("WEAKFORM_CXXFLAGS", "-DN=1");
  CHECK(compiled("N") == 1);
  const std::size_t hits = jit::counts().cache_hits;
  CHECK(compiled("N") == 1);
  CHECK(jit::counts().cache_hits == hits + 1);
  CHECK(runs() == 1);

  CHECK(compiled("N + 1") == 2);
  set("WEAKFORM_CXXFLAGS", "\"-DN=2 + 3\"");
  CHECK(compiled("N") == 5);
  wrap_compiler("echo >> runs; set -- \"$@\" -UN -DN=7");
  CHECK(compiled("N") == 7);
  CHECK(runs() == 4);
}

TEST_CASE_METHOD(Sandbox, "a changed header is a miss") {
  const auto object = [](std::string_view header) {
    return jit::cached({"source", {{"header", header}}, "toolchain", ".in", ".out"},
                       [&](const auto&, const auto&) { return std::string(header); })
        .bytes;
  };
  CHECK(object("old") == "old");
  CHECK(object("new") == "new");
}

TEST_CASE_METHOD(Sandbox, "processes and threads share an empty cache") {
  std::vector<pid_t> processes;
  for (int i = 0; i < 8; ++i) processes.push_back(start_process([] { return compiled("8") == 8; }));
  for (const pid_t process : processes) CHECK(succeeds(process));
  CHECK(compilations_in([] { compiled("8"); }) == 0);

  std::vector<std::future<int>> threads;
  for (int i = 0; i < 4; ++i) threads.push_back(std::async(std::launch::async, compiled, concat(i / 2)));
  for (int i = 0; i < 4; ++i) CHECK(threads[i].get() == i / 2);
  CHECK(entries(".so").size() == 3);
}

TEST_CASE_METHOD(Sandbox, "a full cache loses the entries that were used longest ago, and nothing else") {
  const auto entry = [](int n) {
    const std::string source = concat(n);
    return jit::cached({source, {}, "toolchain", ".cpp", ".so"},
                       [](const auto&, const auto&) { return std::string(250'000, 'x'); })
        .file;
  };
  const auto age = [](fs::path file, int hours) {
    for (const char* extension : {".so", ".cpp"})
      fs::last_write_time(file.replace_extension(extension),
                          fs::file_time_type::clock::now() - std::chrono::hours(hours));
  };
  set("WEAKFORM_CACHE_MB", "1");
  const std::array files{entry(0), entry(1), entry(2)};
  for (const char* name : {"mine.so", "mine.cpp"}) jit::write_file(cache / name, "the user's");
  age(cache / "mine.so", 9);
  for (int n = 0; n < 3; ++n) age(files[n], 3 - n);
  entry(0);
  entry(3);
  CHECK((fs::exists(files[0]) && !fs::exists(files[1]) && fs::exists(files[2])));
  CHECK(entries(".cpp").size() == 4);

  // Another process may be about to load what it has just used.
  set("WEAKFORM_CACHE_MB", "0");
  entry(4);
  CHECK((fs::exists(files[0]) && !fs::exists(files[2]) && fs::exists(cache / "mine.so")));

  set("WEAKFORM_CACHE_MB", GENERATE("1 GB", "-1", "much"));
  CHECK_THROWS_WITH(entry(5), ContainsSubstring("WEAKFORM_CACHE_MB") && ContainsSubstring("no size"));
}

TEST_CASE_METHOD(Sandbox, "a source that is evicted under its compiler is written again") {
  wrap_compiler("if mkdir once; then rm it*/*.cpp; fi");
  CHECK(compiled("1") == 1);
}

TEST_CASE_METHOD(Sandbox, "a process killed while it compiles does no harm") {
  wrap_compiler("if mkdir once; then kill $PPID; exit; fi");
  CHECK(!succeeds(start_process([] { return compiled("1") == 1; })));
  CHECK(entries(".so").empty());
  const fs::path litter = *fs::directory_iterator(cache / "weakform-compiling");
  CHECK(compiled("1") == 1);
  CHECK(fs::exists(litter));

  fs::last_write_time(litter, fs::last_write_time(litter) - std::chrono::hours(25));
  CHECK(compiled("2") == 2);
  CHECK(!fs::exists(litter));
}

TEST_CASE_METHOD(Sandbox, "a damaged entry is compiled again") {
  // In other processes, since a library that is loaded must not be written to.
  REQUIRE(succeeds(start_process([] { return compiled("1") == 1; })));
  const fs::path entry = entries(".so").at(0);
  std::string bytes = *jit::read_file(entry);
  SECTION("empty") { bytes.clear(); }
  SECTION("cut short") { bytes.resize(bytes.size() / 2); }
  SECTION("one bit changed") { bytes[bytes.size() / 2] ^= 1; }
  SECTION("writable by all") { fs::permissions(entry, fs::perms::all); }
  SECTION("another's contents") {
    fs::remove(entry);
    REQUIRE(compiled("2") == 2);
    bytes = *jit::read_file(entries(".so").at(0));
  }
  jit::write_file(entry, bytes);
  CHECK(compilations_in([] { CHECK(compiled("1") == 1); }) == 1);
  CHECK(compilations_in([] { compiled("1"); }) == 0);
}

TEST_CASE_METHOD(Sandbox, "a cache that others can write to is not loaded from") {
  const fs::path inner = cache / "inner";
  set("WEAKFORM_CACHE_DIR", inner);
  compiled("1");
  fs::permissions(GENERATE(true, false) ? cache : inner, fs::perms::all);
  CHECK(compilations_in([] { CHECK(compiled("1") == 1); }) == 1);
  CHECK(jit::cache_folder() == spare);

  fs::permissions(spare, fs::perms::all);
  CHECK_THROWS_WITH(compiled("1"), ContainsSubstring("only you, can write to. Set WEAKFORM_CACHE_DIR"));
}

TEST_CASE_METHOD(Sandbox, "nor is one that an access control list opens to another user") {
  compiled("1");
  struct Entry {
    std::uint16_t kind, permissions;
    std::uint32_t id;
  };
  // As `setfacl -m u:12345:rwx` writes it: the owner, that user, the group, the mask and the others.
  const struct {
    std::uint32_t version = 2;
    Entry entries[5] = {{1, 7, ~0U}, {2, 7, 12345}, {4, 0, ~0U}, {16, 7, ~0U}, {32, 0, ~0U}};
  } list;
  const bool has_lists = setxattr(cache.c_str(), "system.posix_acl_access", &list, sizeof(list), 0) == 0;
  CHECK(jit::cache_folder() == (has_lists ? spare : cache));
}

TEST_CASE_METHOD(Sandbox, "a cache that is read-only is still read, and new entries go elsewhere") {
  wrap_compiler("");
  compiled("1");
  const auto readable =
      fs::perms::all & ~(fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write);
  for (const fs::path& path : {cache, root / "my compiler"}) fs::permissions(path, readable);
  fs::permissions(root, fs::perms::all | fs::perms::sticky_bit);
  CHECK(succeeds(start_process([&] {
    // Permissions do not stop root.
    if (geteuid() == 0 && setuid(65534) != 0) return false;
    return compilations_in([] { compiled("1"); }) == 0 &&
           jit::cache_folder() == root / concat("weakform-", geteuid());
  })));
  fs::permissions(cache, fs::perms::owner_all);
}

TEST_CASE_METHOD(Sandbox, "without a home to write to, the cache is in the temporary folder") {
  set("WEAKFORM_CACHE_DIR", "");
  set("XDG_CACHE_HOME", "");
  set("HOME", root / "home");
  CHECK(jit::cache_folder() == root / "home/.cache/weakform");
  // Permissions do not stop root, but nobody can make a folder in a file.
  set("HOME", "/dev/null");
  CHECK(compiled("1") == 1);
  CHECK(jit::cache_folder() == spare);
}

TEST_CASE_METHOD(Sandbox, "a write that fails is reported, and earlier entries stay") {
  compiled("1");
  SECTION("ours") {
    CHECK(succeeds(start_process([] {
      const rlimit limit{8, 8};
      std::signal(SIGXFSZ, SIG_IGN);
      setrlimit(RLIMIT_FSIZE, &limit);
      try {
        compiled("2");
      } catch (const BackendError& error) {
        return ContainsSubstring("cannot write to the kernel cache").match(error.what());
      }
      return false;
    })));
    CHECK(entries(".cpp").size() == 1);
  }
  SECTION("the compiler's") {
    wrap_compiler("exec cp \"$0\" /dev/full");
    set("LC_ALL", "C");
    CHECK_THROWS_WITH(compiled("2"), ContainsSubstring("is full. Make room there"));
    set("WEAKFORM_CXX", "");
  }
  CHECK(entries(".so").size() == 1);
  CHECK(fs::is_empty(cache / "weakform-compiling"));
}

TEST_CASE_METHOD(Sandbox, "a compiler that is missing or fails gives one message") {
  CHECK_THROWS_WITH(compiled("undeclared"), ContainsSubstring("undeclared") &&
                                                ContainsSubstring("The source is kept as " + cache.string()));
  wrap_compiler("kill -KILL $$");
  CHECK_THROWS_WITH(compiled("1"), ContainsSubstring("was ended by signal 9"));
  wrap_compiler("exit 0");
  CHECK_THROWS_WITH(compiled("1"), ContainsSubstring("wrote no library"));

  set("WEAKFORM_CXX", "");
  set("CXX", "env c++ -DN=3");
  CHECK(compiled("N") == 3);
  set("CXX", "no-such-compiler");
  CHECK_THROWS_WITH(compiled("1"), ContainsSubstring("`no-such-compiler`, which CXX names, was not found"));
  set("CXX", "");
  set("PATH", root);
  CHECK_THROWS_AS(jit::host_compiler(), BackendError);
  CHECK_THROWS_WITH(compiled("1"), ContainsSubstring("no `c++` on PATH. Install g++"));
}

TEST_CASE_METHOD(Sandbox, "NVRTC makes a cubin for each architecture") {
  try {
    jit::nvrtc_version();
  } catch (const BackendError& error) {
    SKIP(error.what());
  }
  const std::string source = R"(#include <weakform/runtime/kernel/contract.hpp>
    extern "C" __global__ void k(const weakform::kernel::Arguments a) { atomicAdd((double*)a.tensor.values, exp(*a.constants)); })";
  const std::string cubin = jit::compile_cuda(source, 80);
  CHECK(cubin.starts_with("\177ELF"));
  CHECK(jit::compile_cuda(source, 90) != cubin);
  CHECK(compilations_in([&] { CHECK(jit::compile_cuda(source, 80) == cubin); }) == 0);
  CHECK_THROWS_WITH(jit::compile_cuda("int i = undeclared;", 90),
                    ContainsSubstring("NVRTC") && ContainsSubstring("undeclared"));
  CHECK_THROWS_WITH(jit::compile_cuda(source, 7), ContainsSubstring("sm_7"));
}
