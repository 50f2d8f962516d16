#include <weakform/runtime/comm/halo.hpp>

#include <array>
#include <cstdlib>
#include <utility>

#include <weakform/core/error.hpp>

namespace weakform {
namespace {

constexpr std::array<std::string_view, 3> exchange_names{"blocking", "overlapped", "one-sided"};

Exchange& chosen_exchange() {
  const char* const setting = std::getenv("WEAKFORM_EXCHANGE");
  static Exchange chosen = setting && *setting ? exchange_named(setting) : Exchange::overlapped;
  return chosen;
}

}  // namespace

Exchange current_exchange() { return chosen_exchange(); }
void set_exchange(Exchange how) { chosen_exchange() = how; }
std::string_view name_of(Exchange how) { return exchange_names.at(static_cast<int>(how)); }

Exchange exchange_named(std::string_view name) {
  const auto place = std::ranges::find(exchange_names, name) - exchange_names.begin();
  if (place < std::ssize(exchange_names)) return static_cast<Exchange>(place);
  throw BackendError("there is no exchange \"", name, "\". Choose from: ", join(exchange_names), ".");
}

Halo::Halo(const Ranks& ranks, Index owned, std::vector<Remote> ghosts)
    : ranks_(ranks), owned_(owned), ghosts_(std::move(ghosts)) {
  for (const Index count : ranks.gather(owned)) starts_.push_back(starts_.back() + count);

  std::vector<std::vector<Index>> wanted(ranks.size());
  for (const auto& [rank, index] : ghosts_) wanted[rank].push_back(index);
  wanted = ranks.deliver(std::move(wanted));
  for (const std::vector<Index>& entries : wanted)
    shared_.insert(shared_.end(), entries.begin(), entries.end());
  std::ranges::sort(shared_);
  shared_.erase(std::unique(shared_.begin(), shared_.end()), shared_.end());

  for (std::vector<Index>& entries : wanted)
    for (Index& entry : entries)
      entry = static_cast<Index>(std::ranges::lower_bound(shared_, entry) - shared_.begin());
  const auto places = ranks.deliver(std::move(wanted));
  std::vector<std::size_t> next(ranks.size());
  for (const Remote& ghost : ghosts_)
    sources_.push_back({ghost.rank, places[ghost.rank][next[ghost.rank]++]});
}

const Array<Index>& Halo::shared_values(int width) const {
  const auto [found, is_new] = shared_values_.try_emplace(width, shared_.size() * width);
  if (is_new) {
    for (auto place = found->second.overwrite().begin(); const Index entry : shared_)
      for (int k = 0; k < width; ++k) *place++ = entry * width + k;
  }
  return found->second;
}

std::shared_ptr<Channel> Halo::channel(int width, Exchange how) const {
  auto& channels = channels_[{width, how == Exchange::one_sided}];
  // The job and this list hold each, and so does the Transfer that is using it.
  const auto idle = std::ranges::find(channels, 2, &std::shared_ptr<Channel>::use_count);
  if (idle != channels.end()) return *idle;
  ranks_.release_unused();
  channels.emplace_back(ranks_.job().open(static_cast<Index>(shared_.size()), sources_, width, how));
  ranks_.keep(channels.back());
  return channels.back();
}

Halo::Transfer Halo::start(int width, const std::function<void(std::span<double>)>& pack) const {
  Transfer transfer;
  if (!ranks_.distributed()) return transfer;
  transfer.channel_ = channel(width, current_exchange());
  pack(transfer.channel_->outgoing);
  transfer.channel_->start();
  transfer.under_way_ = true;
  if (current_exchange() == Exchange::blocking) transfer.finish();
  return transfer;
}

Halo::Transfer Halo::start(std::span<const double> values, int width) const {
  return start(width, [&](std::span<double> outgoing) {
    for (auto next = outgoing.begin(); const Offset entry : shared_)
      for (int k = 0; k < width; ++k) *next++ = values[entry * width + k];
  });
}

std::span<const double> Halo::Transfer::finish() {
  if (std::exchange(under_way_, false)) channel_->finish();
  return channel_ ? channel_->incoming : std::span<double>();
}

void Halo::update(std::span<double> values, int width) const {
  std::ranges::copy(start(values, width).finish(), values.begin() + Offset{owned_} * width);
}

void Halo::add_to_owners(std::span<double> values, int width) const {
  if (!ranks_.distributed()) return;
  const auto back = channel(width, Exchange::blocking);
  std::ranges::copy(values.subspan(Offset{owned_} * width), back->incoming.begin());
  std::ranges::fill(back->outgoing, 0.0);
  back->add_back();
  for (auto next = back->outgoing.begin(); const Offset entry : shared_)
    for (int k = 0; k < width; ++k) values[entry * width + k] += *next++;
}

}  // namespace weakform
