#pragma once

#include <atomic>

namespace weakform {

/// Keeps in `first` the lowest of those who touch it, from any threads and in any order.
template <class Number>
void touch(Number& first, Number toucher) {
  const std::atomic_ref lowest(first);
  Number seen = lowest.load(std::memory_order_relaxed);
  while (toucher < seen && !lowest.compare_exchange_weak(seen, toucher, std::memory_order_relaxed)) {
  }
}

}  // namespace weakform
