#include "plan/courier.hpp"

#include "device/resources.hpp"

#include <utility>

namespace halolink::plan {

void Courier::dispatch(std::shared_ptr<Letters> letters, const CallSequence& sequence,
                       std::uint32_t signature, device::Event packed) {
  Progress& progress = Progress::instance();
  letters_ = std::move(letters);
  packed_ = packed;
  started_ = false;
  letters_->begin(sequence, signature, counts_);
  if (device_ != nullptr) duty_ = progress.take_device_duty();
  progress.add(*this);
  progress.poll();
}

bool Courier::advance() noexcept {
  try {
    const device::Scope scope(device_);
    if (!started_) {
      if (packed_ != nullptr && !device_->reached(packed_)) return true;
      started_ = true;
      letters_->start(copier_);
    }
    if (!letters_->advance(copier_, counts_)) return true;
    letters_.reset();
  } catch (...) {
    failure_ = std::current_exception();
  }
  duty_.reset();
  return false;
}

bool Courier::is_done() const {
  if (failure_) std::rethrow_exception(failure_);
  return letters_ == nullptr;
}

std::vector<PeerWait::Awaited> Courier::awaited_peers() const {
  std::vector<PeerWait::Awaited> peers;
  if (letters_ == nullptr || !started_) return peers;
  for (const std::size_t link : letters_->open_links()) {
    peers.push_back({links_[link].peer, counts_[link].expected});
  }
  return peers;
}

std::shared_ptr<Letters> Courier::stop() {
  Progress::instance().remove(*this);
  duty_.reset();
  if (letters_ != nullptr && letters_->stop()) copier_.settle();
  return std::move(letters_);
}

}  // namespace halolink::plan
