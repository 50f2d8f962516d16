#include <weakform/runtime/device/pages.hpp>

#include <sys/mman.h>

namespace weakform {

// Huge pages spare the largest arrays their misses in the page tables. They gain smaller ones nothing, and a
// virtual machine can take four times as long to find them.
void* allocate_pages(std::size_t bytes) {
  constexpr std::size_t cache_line = 64;
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const std::size_t alignment = bytes >= 64 * huge_page ? huge_page : cache_line;
  const std::size_t rounded = (bytes + alignment - 1) / alignment * alignment;
  void* memory = std::aligned_alloc(alignment, rounded);
  if (!memory) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  if (alignment == huge_page) madvise(memory, rounded, MADV_HUGEPAGE);
#endif
  return memory;
}

}  // namespace weakform
