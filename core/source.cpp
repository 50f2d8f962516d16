#include <weakform/core/source.hpp>

#include <atomic>
#include <map>
#include <mutex>

namespace weakform {

struct SourceEntry {
  std::weak_ptr<const void> value;
  /// The same, unless it is only shared.
  std::shared_ptr<const void> kept;
  std::uint64_t version = 0;
  /// Whether another of its sources has died, so that nobody can ask for it again.
  std::atomic<bool> orphaned = false;
};

namespace {

/// Removes the dead from a list that has doubled since it last did.
template <class List, class IsDead>
void sweep(List& list, std::size_t& size_after_last, IsDead is_dead) {
  if (list.size() <= 2 * size_after_last) return;
  std::erase_if(list, is_dead);
  size_after_last = list.size();
}

std::atomic<std::uint64_t> sources_so_far = 0;

}  // namespace

struct Source::State {
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    for (const std::weak_ptr<SourceEntry>& weak : elsewhere)
      if (const auto entry = weak.lock(); entry && !entry->orphaned.exchange(true)) entry->kept.reset();
  }

  std::uint64_t serial = ++sources_so_far;
  /// Making one value may ask for others.
  std::recursive_mutex making;
  std::map<Label, std::shared_ptr<SourceEntry>> entries;
  /// What other sources keep that is also derived from this.
  std::mutex listing;
  std::vector<std::weak_ptr<SourceEntry>> elsewhere;
  std::size_t entries_swept = 8, elsewhere_swept = 8;
};

Source::Source() : state_(std::make_shared<State>()) {}

std::uint64_t Source::serial() const { return state_->serial; }

bool Source::Label::operator<(const Label& other) const {
  if (types != other.types) return types < other.types;
  return others != other.others ? others < other.others : less(key.get(), other.key.get());
}

std::shared_ptr<const void> Source::find_or_make(Label label,
                                                 const std::function<std::shared_ptr<const void>()>& make,
                                                 const AlsoFrom& also, bool keep) const {
  for (const Source& other : also.others) label.others.push_back(other.serial());
  const std::scoped_lock lock(state_->making);
  sweep(state_->entries, state_->entries_swept,
        [](const auto& item) { return item.second->orphaned.load(); });
  const auto [place, is_new] = state_->entries.try_emplace(std::move(label));
  if (is_new) {
    place->second = std::make_shared<SourceEntry>();
    for (const Source& other : also.others) {
      State& state = *other.state_;
      const std::scoped_lock listing(state.listing);
      sweep(state.elsewhere, state.elsewhere_swept, [](const auto& weak) { return weak.expired(); });
      state.elsewhere.push_back(place->second);
    }
  }
  SourceEntry& entry = *place->second;
  if (auto known = entry.value.lock(); known && entry.version == also.version) return known;
  entry.kept.reset();  // first, to make room
  std::shared_ptr<const void> value = make();
  entry.value = value;
  entry.version = also.version;
  if (keep) entry.kept = value;
  return value;
}

}  // namespace weakform
