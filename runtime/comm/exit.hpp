// How a process ends its part in a job, and the libraries that were started for it.
#pragma once

namespace weakform {

/// Waits until all ranks have come here, and then finalises PETSc and MPI, each if weakform started it. If
/// another rank makes a collective call instead, which could never return, this ends the whole job.
///
/// It runs by itself at exit. A program that calls MPI_Finalize calls this first if it wants what PETSc
/// prints at its end, such as -log_view.
void finish_job();

/// Has `finish_job` run at exit, before the destructors of the static objects that exist by now. Given
/// `finalise`, it ends with that.
void finish_job_at_exit(void (*finalise)() = nullptr);

/// If this process is one of several that have started MPI, ends all of them with this status.
void abort_job(int status);

}  // namespace weakform
