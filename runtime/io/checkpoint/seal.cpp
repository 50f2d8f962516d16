#include <weakform/runtime/io/checkpoint/seal.hpp>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include <weakform/core/error.hpp>

namespace weakform {
namespace {

namespace fs = std::filesystem;

struct Seal {
  using Title = std::array<char, 20>;
  Title title;
  std::uint32_t version;
  std::int64_t size;
  std::uint64_t checksum;
};
static_assert(sizeof(Seal) == 40);

constexpr std::string_view title = "weakform checkpoint\n";
constexpr std::int64_t word = 4;

/// Odd, so that a change to one word always changes the sum, and scattered, so that several hardly ever
/// cancel.
constexpr std::uint64_t weight(std::uint64_t place) {
  const std::uint64_t mixed = place * 0x9E3779B97F4A7C15;
  return (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93 | 1;
}

/// The part of the checksum that is due to these bytes, which start a word. Parts add up in any order.
std::uint64_t sum_of(std::span<const std::byte> bytes, std::int64_t offset) {
  std::uint64_t sum = 0;
  for (std::int64_t at = 0; at < std::ssize(bytes); at += word) {
    std::uint32_t value = 0;
    if (at + word <= std::ssize(bytes))
      std::memcpy(&value, &bytes[at], word);
    else
      std::memcpy(&value, &bytes[at], bytes.size() - at);
    sum += value * weight((offset + at) / word);
  }
  return sum;
}

class Contents {
 public:
  explicit Contents(const fs::path& path) : path_(path), file_(path, std::ios::binary) {
    if (!file_) refuse(std::generic_category().message(errno));
    std::error_code error;
    size_ = static_cast<std::int64_t>(fs::file_size(path, error));
    if (error) refuse(error.message());
  }

  [[nodiscard]] std::int64_t size() const { return size_; }

  void read(std::int64_t offset, std::span<std::byte> bytes) {
    if (!file_.seekg(offset).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
      refuse("reading it failed");
  }

  std::uint64_t sum(std::int64_t begin, std::int64_t end) {
    constexpr std::int64_t most = 1 << 20;
    std::vector<std::byte> buffer;
    std::uint64_t total = 0;
    for (; begin < end; begin += most) {
      buffer.resize(std::min(most, end - begin));
      read(begin, buffer);
      total += sum_of(buffer, begin);
    }
    return total;
  }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    throw Error("cannot load ", path_.string(), ": ", parts...);
  }

 private:
  fs::path path_;
  std::ifstream file_;
  std::int64_t size_ = 0;
};

std::uint64_t sum_over(const Ranks& ranks, std::uint64_t mine) {
  const std::vector<std::uint64_t> sums = ranks.gather(mine);
  return std::reduce(sums.begin(), sums.end());
}

Seal seal_of(Contents& contents) {
  Seal found{};
  if (contents.size() >= Offset{sizeof(Seal)}) contents.read(0, std::as_writable_bytes(std::span(&found, 1)));
  if (!std::ranges::equal(found.title, title))
    contents.refuse("it is not a checkpoint that `save` wrote, or its start is damaged");
  if (found.version > checkpoint_version)
    contents.refuse("it has version ", found.version, " of the format, which is newer than the version ",
                    checkpoint_version, " that this weakform reads. Upgrade weakform");
  if (found.version == 0 || found.size != contents.size())
    contents.refuse("it is damaged or cut short: it has ", contents.size(), " bytes, and says that it has ",
                    found.size, " in version ", found.version, " of the format");
  return found;
}

}  // namespace

void seal(PendingFile& file, std::span<const hdf5::Writer::Piece> pieces, std::uint32_t version) {
  const Ranks& ranks = file.ranks();
  Seal made{{}, version, 0, 0};
  std::ranges::copy(title, made.title.begin());
  std::map<std::int64_t, std::int64_t> tables;
  for (const hdf5::Writer::Piece& piece : pieces) {
    made.checksum += sum_of(piece.bytes, piece.offset);
    if (piece.table_end > piece.table_begin) tables[piece.table_begin] = piece.table_end;
  }
  ranks.together([&] {
    if (ranks.rank() > 0) return;
    Contents contents(file.hidden_path());
    made.size = tables[contents.size()] = contents.size();
    for (std::int64_t between = sizeof(Seal); const auto& [begin, end] : tables)
      made.checksum += contents.sum(std::exchange(between, end), begin);
  });
  made.checksum = sum_over(ranks, made.checksum);
  if (ranks.rank() == 0) file.write(0, std::as_bytes(std::span(&made, 1)));
}

void check_seal(const Ranks& ranks, const fs::path& path) {
  Seal found{};
  std::uint64_t sum = 0;
  ranks.together([&] {
    Contents contents(path);
    found = seal_of(contents);
    const RowRun words = RowRun::share(ranks, (found.size + word - 1) / word);
    sum = contents.sum(std::max<std::int64_t>(sizeof(Seal), word * words.first),
                       std::min(found.size, word * (words.first + words.count)));
  });
  if (ranks.any(sum_over(ranks, sum) != found.checksum))
    throw Error("cannot load ", path.string(),
                ": it is damaged, or has been changed since it was saved: its checksum is wrong");
}

}  // namespace weakform
