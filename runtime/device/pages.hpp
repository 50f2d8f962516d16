// Host memory that nothing has touched yet, so that the thread that first writes a page is the one to place
// it.
#pragma once

#include <cstdlib>
#include <new>
#include <vector>

namespace weakform {

/// Aligned to a cache line. Release it with std::free.
void* allocate_pages(std::size_t bytes);

template <class T>
struct UnsetAllocator {
  using value_type = T;

  UnsetAllocator() = default;
  template <class U>
  UnsetAllocator(const UnsetAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_pages(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t /*count*/) { std::free(memory); }
  template <class U>
  void construct(U* place) {
    new (place) U;
  }
  friend bool operator==(UnsetAllocator, UnsetAllocator) { return true; }
};

/// A vector whose numbers start unset, unless they are given a value.
template <class T>
using Unset = std::vector<T, UnsetAllocator<T>>;

}  // namespace weakform
