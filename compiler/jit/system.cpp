#include <weakform/compiler/jit/system.hpp>

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <iomanip>

#include <weakform/compiler/fork.hpp>
#include <weakform/core/text.hpp>

namespace weakform::jit {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void fail_on(const fs::path& path) {
  throw fs::filesystem_error("cannot write", path, std::error_code(errno, std::generic_category()));
}

/// Reads to the end, and closes.
std::string drain(int descriptor) {
  std::string bytes;
  std::array<char, 1 << 14> piece;
  ssize_t count = 0;
  while ((count = TEMP_FAILURE_RETRY(read(descriptor, piece.data(), piece.size()))) > 0) {
    bytes.append(piece.data(), count);
  }
  close(descriptor);
  return bytes;
}

/// A child that was forked while we hold the pipe's writing end would keep it open, and us waiting.
struct OpenPipe;

}  // namespace

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::vector<std::string> split_words(const std::string& text) {
  std::vector<std::string> words;
  std::istringstream stream(text);
  for (std::string word; stream >> std::quoted(word);) words.push_back(word);
  return words;
}

std::optional<fs::path> find_program(const std::string& name) {
  const auto runnable = [](const fs::path& file) {
    return access(file.c_str(), X_OK) == 0 && fs::is_regular_file(file);
  };
  if (name.find('/') != std::string::npos)
    return runnable(name) ? std::optional(fs::absolute(name)) : std::nullopt;
  std::istringstream folders(environment("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (const fs::path file = fs::path(folder) / name; runnable(file)) return fs::absolute(file);
  }
  return std::nullopt;
}

std::string file_identity(const fs::path& file) {
  return concat(fs::canonical(file), ' ', fs::file_size(file), ' ',
                fs::last_write_time(file).time_since_epoch().count());
}

std::optional<std::string> read_file(const fs::path& file) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return std::nullopt;
  return drain(descriptor);
}

void write_file(const fs::path& file, std::string_view bytes) {
  make_folders(file.parent_path());
  const int descriptor = open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
  if (descriptor < 0) fail_on(file);
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, bytes.data(), bytes.size()));
    if (count < 0) break;
    bytes.remove_prefix(count);
  }
  // A network file system reports a full disk only on closing.
  if (close(descriptor) != 0 || !bytes.empty()) fail_on(file);
}

bool make_folders(const fs::path& folder) {
  fs::path above;
  for (const fs::path& name : folder) mkdir((above /= name).c_str(), 0700);
  std::error_code ignored;
  return fs::is_directory(folder, ignored);
}

WorkFolder::WorkFolder(const fs::path& parent) {
  std::string name = parent / "XXXXXX";
  if (!make_folders(parent) || !mkdtemp(name.data())) fail_on(parent);
  path_ = name;
}

WorkFolder::~WorkFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::optional<std::string> run(const std::vector<std::string>& command) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  // A pipe, since a log file could not tell of a full disk.
  std::array<int, 2> ends{};
  std::unique_lock lock(lock_of<OpenPipe>());
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return "could not start: " + std::generic_category().message(errno);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  lock.unlock();
  const std::string output = drain(ends[0]);
  if (error != 0) return "could not start: " + std::generic_category().message(error);

  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (WIFSIGNALED(status)) return concat("was ended by signal ", WTERMSIG(status), "\n", output);
  if (status != 0) return concat("failed with status ", WEXITSTATUS(status), "\n", output);
  return std::nullopt;
}

}  // namespace weakform::jit
