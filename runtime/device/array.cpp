#include <weakform/runtime/device/array.hpp>

#include <cstdlib>
#include <cstring>
#include <string_view>

#include <weakform/core/error.hpp>
#include <weakform/runtime/device/pages.hpp>

namespace weakform {
namespace {

/// Calls `work(first, count)` on pieces of `bytes` bytes, from all threads if there are enough.
template <class Work>
void in_pieces(std::size_t bytes, Work work) {
  constexpr std::size_t piece = std::size_t{1} << 18;
#pragma omp parallel for schedule(static) if (bytes > 4 * piece)
  for (std::size_t first = 0; first < bytes; first += piece) work(first, std::min(piece, bytes - first));
}

}  // namespace

Storage::Storage(std::size_t bytes, void* memory, Memory where) : bytes_(bytes) {
  if (where == Memory::device) {
    device_ = device::Buffer::borrow(memory);
  } else {
    host_ = {memory, FreeHost{.borrowed = true}};
  }
  overwrite(where);
}

void Storage::FreeHost::operator()(void* memory) const noexcept {
  if (!borrowed) std::free(memory);
}

void* Storage::memory(Memory where) {
  if (bytes_ == 0) return nullptr;
  if (where != Memory::device) {
    if (!host_) host_.reset(allocate_pages(bytes_));
    return host_.get();
  }
  if (!device_.data()) device_ = device::Buffer(bytes_);
  return device_.data();
}

const void* Storage::read(Memory where) {
  void* data = memory(where);
  if (!data) return nullptr;
  const bool borrower_may_have_written = device_exposures_ > 0 && exposures_ == 0 && !device_stale_;
  if (where != Memory::device && (host_stale_ || borrower_may_have_written)) {
    device_.download(data, bytes_);
    host_stale_ = false;
  } else if (where == Memory::device && !host_stale_ && (device_stale_ || exposures_ > 0)) {
    device_.upload(host_.get(), bytes_);
    device_stale_ = false;
  }
  return data;
}

void* Storage::modify(Memory where) {
  read(where);
  return overwrite(where);
}

void* Storage::overwrite(Memory where) {
  void* data = memory(where);
  host_stale_ = where == Memory::device;
  device_stale_ = !host_stale_;
  start_version();
  return data;
}

void Storage::zero(Memory where) {
  if (exposures_ > 0) where = Memory::host;
  auto* data = static_cast<char*>(overwrite(where));
  if (!data) return;
  if (where == Memory::device) return device_.zero(bytes_);
  in_pieces(bytes_, [&](std::size_t first, std::size_t count) { std::memset(data + first, 0, count); });
}

void Storage::copy(Storage& from) {
  if (from.bytes_ != bytes_) internal_error(concat("copying ", from.bytes_, " bytes over ", bytes_));
  if (&from == this || bytes_ == 0) return;
  if (from.is_current_on_device()) {
    from.read(Memory::device);
    overwrite(Memory::device);
    device_.copy(from.device_, bytes_);
    return publish();
  }
  const auto* source = static_cast<const char*>(from.read(Memory::host));
  auto* target = static_cast<char*>(overwrite(Memory::host));
  in_pieces(bytes_, [&](std::size_t first, std::size_t count) {
    std::memcpy(target + first, source + first, count);
  });
  publish();
}

void Storage::set_tail(std::span<const std::byte> tail) {
  if (tail.empty()) return;
  if (tail.size() != tail_bytes_) {
    notice_writes();
    tail_bytes_ = tail.size();
    if (hash_) hash_ = hash_on_host();
  }
  const auto start_in = [&](void* copy) { return static_cast<std::byte*>(copy) + bytes_ - tail.size(); };
  if (!host_stale_) std::ranges::copy(tail, start_in(memory(Memory::host)));
  if (device_.data() && !device_stale_)
    device::Buffer::borrow(start_in(device_.data())).upload(tail.data(), tail.size());
}

void* Storage::expose() {
  read(Memory::host);
  host_stale_ = false;
  device_stale_ = true;
  // At most once for each version, so that a loop which takes a view for each entry stays linear.
  if (version_known_ && !hash_) hash_ = hash_on_host();
  viewed_ = true;
  ++exposures_;
  return host_.get();
}

void Storage::withdraw() {
  --exposures_;
  device_stale_ = !host_stale_;
  try {
    if (device_exposures_ > 0) read(Memory::device);
  } catch (const BackendError&) {
    return;  // A destructor calls this. The copy stays stale, so its next use fails in the same way.
  }
}

void Storage::publish() {
  if (exposures_ > 0) read(Memory::host);
  if (device_exposures_ > 0) read(Memory::device);
}

void* Storage::expose_on_device() {
  if (exposures_ > 0) {
    throw BackendError(
        "these values cannot be lent on the GPU while a view of them is kept on the host, since both could "
        "be written. Delete what holds their `array`, or keep a copy of it instead.");
  }
  void* data = modify(Memory::device);
  ++device_exposures_;
  return data;
}

void Storage::withdraw_from_device() {
  --device_exposures_;
  host_stale_ = host_stale_ || (exposures_ == 0 && !device_stale_);
  start_version();
}

void Storage::start_version() {
  ++version_;
  version_known_ = false;
  hash_.reset();
}

std::size_t Storage::hash_on_host() const {
  return std::hash<std::string_view>{}({static_cast<const char*>(host_.get()), bytes_ - tail_bytes_});
}

void Storage::notice_writes() {
  if (viewed_ && (hash_ || exposures_ > 0)) {
    const std::size_t hash = hash_on_host();
    if (hash != hash_) start_version();
    hash_ = hash;
  }
  viewed_ = exposures_ > 0;
}

std::uint64_t Storage::version() {
  if (device_exposures_ > 0) {
    start_version();
  } else {
    notice_writes();
  }
  version_known_ = true;
  return version_;
}

}  // namespace weakform
