// The threads that run compilers, so that a form's kernels compile side by side, and while its plans are
// made.
#pragma once

#include <functional>

namespace weakform {

/// Runs a job, which must not throw, after those that came before it. There is at most one thread to a core,
/// and none while there is nothing to do. At exit, jobs that have not started are dropped.
void run_in_compiler_pool(std::function<void()> job);

}  // namespace weakform
