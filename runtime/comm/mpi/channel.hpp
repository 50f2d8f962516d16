#pragma once

#include <weakform/runtime/comm/job.hpp>
#include <weakform/runtime/comm/mpi/roll_call.hpp>

namespace weakform {

/// A PetscSF with its buffers; see Job::open.
std::unique_ptr<Channel> open_star_forest(Index num_outgoing, std::span<const Remote> sources, int width,
                                          Exchange how, RollCall& roll_call);

}  // namespace weakform
