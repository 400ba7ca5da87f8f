#pragma once

#include "core/progress.hpp"
#include "device/device.hpp"
#include "plan/transfer.hpp"

#include <exception>

namespace halolink::plan {

/// Runs the transfer of the latest call outside a graph, on whichever thread makes progress. Use it
/// under the progress lock.
class TransferProgress final : public Task {
 public:
  /// `device` is null if no transfer works on the GPU.
  explicit TransferProgress(device::Device* device) : device_(device) {}

  /// The messages move once `packed` is reached, or now if it is null. The inboxes are free by then
  /// too, because a plan's pack follows its previous unpack. Both references outlive the call.
  void post(Transfer& transfer, CallSequence& sequence, std::uint32_t signature,
            device::Event packed);
  bool advance() noexcept override;

  /// Whether every message has arrived or left. Throws what stopped them, if anything did.
  bool is_done() const;
  /// For a call that was dropped. Call it until it returns true, which says that the peers need no
  /// further progress here, or cannot get it.
  bool flush();
  /// Whether the transfer has been posted, and is not done.
  bool is_open() const { return transfer_ != nullptr && is_posted_; }
  /// Empty while the call waits for its own stream.
  std::vector<PeerWait::Awaited> awaited_peers() const;
  /// Changes while data moves.
  std::size_t chunks_done() const { return is_open() ? transfer_->chunks_done() : 0; }

  /// Stops for good. Returns the schedules that are not done.
  Schedules stop();

 private:
  void post_transfer();

  device::Device* device_;
  Transfer* transfer_ = nullptr;  ///< Null once it is done.
  CallSequence* sequence_ = nullptr;
  std::uint32_t signature_ = 0;
  bool is_posted_ = false;
  device::Event packed_ = nullptr;  ///< Null once it has been reached.
  Progress::HostDrivenWork host_driven_;
  std::exception_ptr failure_;
};

}  // namespace halolink::plan
