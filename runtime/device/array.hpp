#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include <weakform/runtime/device/device.hpp>
#include <weakform/runtime/kernel/types.hpp>

namespace weakform {

/// Bytes with a copy on the host, on the device or on both, which move only when read where they are stale.
/// The host's copy never changes its address. Fetch pointers before a parallel region, not inside it.
class Storage {
 public:
  explicit Storage(std::size_t bytes) : bytes_(bytes) {}
  /// Its copy at `where` is someone else's memory, which holds the contents.
  Storage(std::size_t bytes, void* memory, Memory where);

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  const void* read(Memory where);
  void* modify(Memory where);
  /// For a caller that sets every byte, so that nothing has to move first.
  void* overwrite(Memory where);
  void zero(Memory where);
  /// Copies on the device if `from` is current only there.
  void copy(Storage& from);

  /// Sets the last bytes of each current copy. They are ghosts, which the version does not follow.
  void set_tail(std::span<const std::byte> tail);
  [[nodiscard]] bool is_current_on_device() const { return host_stale_ || device_exposures_ > 0; }

  /// While exposed, the host's copy may be read or written at any time. So it is uploaded before each use on
  /// the device, and whoever writes there calls `publish` afterwards.
  void* expose();
  void withdraw();
  void publish();
  /// The same for the device's copy, which is then downloaded before each use on the host, and which
  /// `publish` uploads to.
  void* expose_on_device();
  void withdraw_from_device();

  /// Equal between two calls only if the contents are. A view through which nothing is changed leaves it.
  std::uint64_t version();
  /// Whether a view is kept, on either side, through which it may be read or written unseen.
  [[nodiscard]] bool is_lent() const { return exposures_ > 0 || device_exposures_ > 0; }

 private:
  void* memory(Memory where);
  void start_version();
  /// Starts a version if a view has changed the contents.
  void notice_writes();
  [[nodiscard]] std::size_t hash_on_host() const;

  struct FreeHost {
    bool borrowed;
    void operator()(void* memory) const noexcept;
  };
  std::size_t bytes_;
  std::unique_ptr<void, FreeHost> host_;
  device::Buffer device_;
  bool host_stale_ = false;
  bool device_stale_ = false;
  int exposures_ = 0;
  int device_exposures_ = 0;
  std::uint64_t version_ = 0;
  /// Whether anyone has asked for this version. Until then, it can stand for any contents.
  bool version_known_ = false;
  /// Whether there has been a view since `notice_writes`.
  bool viewed_ = false;
  /// Of this version's contents without the tail, once a view may change them.
  std::optional<std::size_t> hash_;
  std::size_t tail_bytes_ = 0;
};

/// Host values that stay valid and current for as long as this is kept.
template <class T>
class View : public std::span<T> {
 public:
  explicit View(const std::shared_ptr<Storage>& storage, std::size_t size)
      : std::span<T>(static_cast<T*>(storage->expose()), size),
        exposure_(storage.get(), [storage](Storage*) { storage->withdraw(); }) {}

 private:
  std::shared_ptr<Storage> exposure_;
};

/// A handle to an array in a Storage; copies share it. Its size is fixed, and it starts uninitialised, so
/// that the thread that first writes a page is the one to place it.
template <class T>
  requires std::is_trivially_copyable_v<T>
class Array {
 public:
  explicit Array(std::size_t size = 0) : storage_(std::make_shared<Storage>(size * sizeof(T))) {}
  explicit Array(std::span<const T> values) : Array(values.size()) {
    std::ranges::copy(values, overwrite().begin());
  }
  explicit Array(const std::vector<T>& values) : Array(std::span<const T>(values)) {}
  /// On someone else's memory, which must outlive it or be kept alive by `owner`.
  Array(std::span<T> memory, Memory where, const std::shared_ptr<const void>& owner = {})
      : storage_(new Storage(memory.size_bytes(), memory.data(), where),
                 [owner](const Storage* storage) { delete storage; }) {}

  [[nodiscard]] std::size_t size() const { return storage_->bytes() / sizeof(T); }
  [[nodiscard]] bool empty() const { return size() == 0; }

  /// These spans are for use at once, where they were asked for. An empty array gives a null pointer.
  [[nodiscard]] std::span<const T> read(Memory where = Memory::host) const {
    return {static_cast<const T*>(storage_->read(where)), size()};
  }
  std::span<T> modify(Memory where = Memory::host) {
    return {static_cast<T*>(storage_->modify(where)), size()};
  }
  std::span<T> overwrite(Memory where = Memory::host) {
    return {static_cast<T*>(storage_->overwrite(where)), size()};
  }
  void zero(Memory where = Memory::host) { storage_->zero(where); }
  void copy(const Array& from) { storage_->copy(*from.storage_); }
  void set_tail(std::span<const T> tail) { storage_->set_tail(std::as_bytes(tail)); }
  [[nodiscard]] bool is_current_on_device() const { return storage_->is_current_on_device(); }
  /// Call after launching the last kernel that writes this array.
  void publish() { storage_->publish(); }

  /// The first `count` entries, to keep.
  View<T> view(std::size_t count) { return View<T>(storage_, count); }
  [[nodiscard]] std::uint64_t version() const { return storage_->version(); }
  [[nodiscard]] bool shares_with(const Array& other) const { return storage_ == other.storage_; }
  [[nodiscard]] const std::shared_ptr<Storage>& storage() const { return storage_; }

 private:
  std::shared_ptr<Storage> storage_;
};

}  // namespace weakform
