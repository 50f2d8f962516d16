#include "memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <map>

#include <weakform/core/text.hpp>

namespace emulator {
namespace {

using weakform::concat;

/// Sizes by address.
std::map<std::uint64_t, std::size_t> buffers;

const std::size_t page = sysconf(_SC_PAGESIZE);

const auto pattern = [] {
  std::array<std::uint32_t, 1025> words{};
  words.fill(0x7FFBAD7F);
  return words;
}();

/// Calls `visit(piece, poison)` on pieces of `bytes`, each with the poison for its addresses.
template <class Byte, class Visit>
bool all_pieces(std::span<Byte> bytes, Visit visit) {
  constexpr std::size_t piece = 4096;
  const char* poison =
      reinterpret_cast<const char*>(pattern.data()) + reinterpret_cast<std::uintptr_t>(bytes.data()) % 4;
  for (std::size_t first = 0; first < bytes.size(); first += piece) {
    if (!visit(bytes.subspan(first, std::min(piece, bytes.size() - first)), poison)) return false;
  }
  return true;
}

std::span<unsigned char> pages_of(std::uint64_t address, std::size_t bytes) {
  const std::size_t margin = address % page;
  return {reinterpret_cast<unsigned char*>(address - margin), margin + bytes};
}

}  // namespace

void poison(std::span<unsigned char> bytes) {
  all_pieces(bytes, [](auto piece, const char* poison) {
    return std::memcpy(piece.data(), poison, piece.size()) != nullptr;
  });
}

bool is_poisoned(std::span<const unsigned char> bytes) {
  return all_pieces(bytes, [](auto piece, const char* poison) {
    return std::memcmp(piece.data(), poison, piece.size()) == 0;
  });
}

void allocate(std::uint64_t address, std::size_t bytes) {
  const auto pages = pages_of(address, bytes);
  if (mmap(pages.data(), pages.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
           0) != pages.data()) {
    fault(concat("the host has no room for a buffer of ", bytes, " bytes"));
  }
  poison(pages);
  buffers[address] = bytes;
}

void release(std::uint64_t address) {
  check_margin(address);
  const auto pages = pages_of(address, buffers.extract(address).mapped());
  munmap(pages.data(), pages.size());
}

void check_margin(std::uint64_t address) {
  const auto [start, bytes] = *std::prev(buffers.upper_bound(address));
  if (!is_poisoned(pages_of(start, 0)))
    fault(concat("a kernel wrote before the start of a buffer of ", bytes, " bytes"));
}

std::string locate(std::uint64_t address) {
  constexpr std::uint64_t near = 1 << 19;
  for (const auto [start, bytes] : buffers) {
    if (address - start < bytes + near)
      return concat("byte ", address - start, " of a buffer of ", bytes, " bytes");
    if (start - address < near) return concat(start - address, " bytes before a buffer of ", bytes, " bytes");
  }
  return concat("address 0x", std::hex, address,
                ", which is in no buffer: null, freed, far out of range or the host's");
}

void fault(const std::string& why) {
  std::fprintf(stderr, "emulated GPU: %s\n", why.c_str());
  _exit(1);
}

}  // namespace emulator
