#include "plan/transfer_progress.hpp"

#include "device/resources.hpp"

#include <utility>

namespace halolink::plan {

void TransferProgress::post(Transfer& transfer, CallSequence& sequence, std::uint32_t signature,
                            device::Event packed) {
  Progress& progress = Progress::instance();
  transfer_ = &transfer;
  sequence_ = &sequence;
  signature_ = signature;
  packed_ = packed;
  is_posted_ = false;
  // A proxy may have the messages of earlier launches to send first.
  if (!sequence.has_proxy) post_transfer();
  if (device_ != nullptr) host_driven_ = progress.begin_host_driven_work();
  progress.add(*this);
  progress.poll();
}

void TransferProgress::post_transfer() {
  if (sequence_->has_proxy) ++sequence_->run;
  is_posted_ = true;
  transfer_->post(*sequence_, sequence_->header_for(signature_));
}

bool TransferProgress::advance() noexcept {
  try {
    const device::Scope scope(device_);
    if (packed_ != nullptr && !device_->reached(packed_)) return true;
    packed_ = nullptr;
    if (!is_posted_) post_transfer();
    if (!transfer_->progress()) return true;
    transfer_ = nullptr;
  } catch (...) {
    failure_ = std::current_exception();
  }
  host_driven_.reset();
  return false;
}

bool TransferProgress::is_done() const {
  if (failure_) std::rethrow_exception(failure_);
  return transfer_ == nullptr;
}

bool TransferProgress::flush() {
  if (failure_ || transfer_ == nullptr) return true;
  if (is_posted_) transfer_->flush();
  return is_posted_ && transfer_->has_posted_all();
}

std::vector<PeerWait::Awaited> TransferProgress::awaited_peers() const {
  std::vector<PeerWait::Awaited> peers;
  if (packed_ == nullptr && is_open()) transfer_->list_awaited(peers);
  return peers;
}

Schedules TransferProgress::stop() {
  Progress::instance().remove(*this);
  host_driven_.reset();
  Schedules unfinished = is_open() ? transfer_->stop() : Schedules{};
  transfer_ = nullptr;
  return unfinished;
}

}  // namespace halolink::plan
