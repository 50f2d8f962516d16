#include <weakform/runtime/device/pages.hpp>

namespace weakform {

// It does not ask for huge pages. They gain a few percent in repeated work, but a virtual machine can take
// four times as long to find them, which costs a first solve a sixth of its time.
void* allocate_pages(std::size_t bytes) {
  constexpr std::size_t cache_line = 64;
  void* memory = std::aligned_alloc(cache_line, (bytes + cache_line - 1) / cache_line * cache_line);
  if (!memory) throw std::bad_alloc();
  return memory;
}

}  // namespace weakform
