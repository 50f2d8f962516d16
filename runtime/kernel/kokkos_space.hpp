// Where kernels run under Kokkos. Only what Kokkos 3.4 and 4 share is used.
#pragma once

#include <Kokkos_Core.hpp>

#include <weakform/runtime/kernel/types.hpp>

namespace weakform::kokkos {

using Space = Kokkos::DefaultExecutionSpace;

/// Arrays have a copy on the host and one on an NVIDIA GPU. This is the one that `Space` works on in place.
inline constexpr Memory memory =
    Kokkos::SpaceAccessibility<Space, Kokkos::HostSpace>::accessible ? Memory::host : Memory::device;

#ifndef KOKKOS_ENABLE_CUDA
static_assert(
    memory == Memory::host,
    "weakform keeps its arrays on the host or on an NVIDIA GPU, and Kokkos's default execution space "
    "is neither. Use a Kokkos that was built for the host or for CUDA.");
#endif

}  // namespace weakform::kokkos
