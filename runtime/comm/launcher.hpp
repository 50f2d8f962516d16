// What mpirun or srun told this process, which can be read without starting MPI.
#pragma once

namespace weakform::launcher {

/// How many processes MPICH's or Open MPI's launcher says that it started, or 0.
int processes();
/// How many of them run on this node, and which of those this is.
int processes_on_node();
int place_on_node();

/// Slurm also starts tasks that have nothing to do with each other, so this is no promise of a job.
bool started_others();

}  // namespace weakform::launcher
