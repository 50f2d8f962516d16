// Who last wrote each address, so that two threads that write one with no barrier between them are caught.
#pragma once

#include <span>

namespace emulator {

void start_launch(std::span<const unsigned char> fixed_shared, std::span<const unsigned char> dynamic_shared);
void start_block();
/// The threads of a block have passed a barrier, or only those of each warp have.
void pass_barrier(bool of_block);

}  // namespace emulator
