#include <weakform/core/activity.hpp>

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <list>
#include <mutex>

#include <weakform/core/stop_together.hpp>

namespace weakform {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto between_looks = std::chrono::milliseconds(50);
/// In iterations. Each agreement is one more reduction over all processes.
constexpr long between_agreements = 8;

/// An activity within particular others. Accounts are never removed, so open activities can point to them.
struct Account {
  std::string name;
  long calls = 0;
  double seconds = 0;
  std::list<Account> within = {};
};

struct Books {
  std::mutex mutex;
  Account all;
};

/// Never destroyed, since objects with static storage may still work at exit.
Books& books() {
  static auto* const books = new Books;
  return *books;
}

void lock_books() { books().mutex.lock(); }
void unlock_books() { books().mutex.unlock(); }

/// A child must not inherit them locked by a thread that it does not have.
[[maybe_unused]] const int books_survive_fork = pthread_atfork(lock_books, unlock_books, unlock_books);

struct Open {
  Account* account;
  bool watched;
  Clock::time_point start;
  long iterations = -1;
  std::optional<double> residual = {};
  double first_residual = 0, goal = 0;
  bool falls_silent = false;
  bool outermost_seen = false;

  [[nodiscard]] double seconds_until(Clock::time_point now) const {
    return std::chrono::duration<double>(now - start).count();
  }

  [[nodiscard]] std::optional<double> fraction() const {
    if (!(goal > 0 && goal < first_residual && residual && std::isfinite(*residual))) return std::nullopt;
    return std::clamp(std::log(first_residual / *residual) / std::log(first_residual / goal), 0.0, 1.0);
  }
};

std::atomic<const activity::Watcher*> the_watcher = nullptr;
thread_local std::vector<Open> stack;
thread_local Clock::time_point next_look;

void list_within(const Account& account, int depth, std::vector<Timing>& rows) {
  std::vector<const Account*> longest_first;
  for (const Account& inner : account.within) longest_first.push_back(&inner);
  std::ranges::stable_sort(longest_first, std::greater(), &Account::seconds);
  for (const Account* inner : longest_first) {
    rows.push_back({inner->name, depth, inner->calls, inner->seconds});
    const std::size_t listed = rows.size();
    list_within(*inner, depth + 1, rows);
    if (inner->calls == 0 && rows.size() == listed) rows.pop_back();
  }
}

void clear(Account& account) {
  account.calls = 0;
  account.seconds = 0;
  std::ranges::for_each(account.within, clear);
}

}  // namespace

std::size_t activity::begin(std::string_view name, bool watched) {
  const std::scoped_lock lock(books().mutex);
  std::list<Account>& accounts = (stack.empty() ? books().all : *stack.back().account).within;
  const auto found = std::ranges::find(accounts, name, &Account::name);
  Account& account = found != accounts.end() ? *found : accounts.emplace_back(Account{std::string(name)});
  stack.push_back({&account, watched, Clock::now()});
  return stack.size() - 1;
}

void activity::end(std::size_t depth) noexcept {
  const auto now = Clock::now();
  bool seen = false;
  for (const std::scoped_lock lock(books().mutex); stack.size() > depth; stack.pop_back()) {
    ++stack.back().account->calls;
    stack.back().account->seconds += stack.back().seconds_until(now);
    seen = seen || stack.back().outermost_seen;
  }
  if (const Watcher* watcher = the_watcher; watcher && seen) watcher->leave();
}

void activity::end_innermost() noexcept { end(stack.size() - 1); }

void activity::checkpoint(bool at_once) {
  const Watcher* watcher = the_watcher;
  if (!watcher || StopTogether::in_force()) return;
  const auto now = Clock::now();
  if (now < next_look && !at_once) return;
  next_look = now + between_looks;
  std::vector<Progress> progress;
  for (Open& open : stack) {
    if (!open.watched) continue;
    open.outermost_seen = progress.empty();
    progress.push_back({open.account->name, open.seconds_until(now), open.iterations, open.residual,
                        open.fraction(), open.falls_silent});
  }
  watcher->look(progress);
}

void activity::iteration(std::optional<double> residual, double relative_goal, double absolute_goal) {
  if (!stack.empty()) {
    Open& open = stack.back();
    open.residual = residual;
    if (++open.iterations == 0 && residual) {
      open.first_residual = *residual;
      open.goal = std::max(relative_goal * *residual, absolute_goal);
    }
    if (open.iterations % between_agreements == between_agreements - 1) return StopTogether::checkpoint();
  }
  checkpoint();
}

void activity::set_watcher(const Watcher* watcher) { the_watcher = watcher; }

bool activity::has_watcher() { return the_watcher != nullptr; }

void activity::announce_silence(bool large) {
  Open& open = stack.back();
  {
    const std::scoped_lock lock(books().mutex);
    open.falls_silent = large && open.account->seconds >= open.account->calls;
  }
  checkpoint(open.falls_silent);
}

std::vector<Timing> timings() {
  const std::scoped_lock lock(books().mutex);
  std::vector<Timing> rows;
  list_within(books().all, 0, rows);
  return rows;
}

void reset_timings() {
  const std::scoped_lock lock(books().mutex);
  clear(books().all);
}

}  // namespace weakform
