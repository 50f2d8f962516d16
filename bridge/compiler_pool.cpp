#include <weakform/bridge/compiler_pool.hpp>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <thread>

#include <weakform/compiler/fork.hpp>

namespace weakform {
namespace {

/// Each may take some hundred megabytes.
constexpr unsigned most_compilers = 16;

class CompilerPool {
 public:
  void run(std::function<void()> job) {
    const std::scoped_lock lock(mutex_);
    if (threads_ < std::clamp(std::thread::hardware_concurrency(), 1U, most_compilers)) {
      std::thread([this] { work(); }).detach();
      ++threads_;
    }
    waiting_.push_back(std::move(job));
  }

  void finish() {
    std::unique_lock lock(mutex_);
    waiting_.clear();
    thread_ended_.wait(lock, [this] { return threads_ == 0; });
  }

 private:
  void work() {
    while (const std::function<void()> job = next_job()) job();
  }

  /// None tells the thread to end.
  std::function<void()> next_job() {
    const std::scoped_lock lock(mutex_);
    if (waiting_.empty()) {
      --threads_;
      thread_ended_.notify_all();
      return nullptr;
    }
    std::function<void()> job = std::move(waiting_.front());
    waiting_.pop_front();
    return job;
  }

  std::mutex mutex_;
  std::condition_variable thread_ended_;
  std::deque<std::function<void()>> waiting_;
  unsigned threads_ = 0;
};

}  // namespace

void run_in_compiler_pool(std::function<void()> job) {
  [[maybe_unused]] static const int registered =
      std::atexit([] { of_this_process<CompilerPool>().finish(); });
  of_this_process<CompilerPool>().run(std::move(job));
}

}  // namespace weakform
