#pragma once

#include "core/control_channel.hpp"
#include "core/error.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <exception>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace halolink {

class PeerMonitor;

/// Travels with a plan's message, and says which call it belongs to.
struct CallHeader {
  std::uint32_t sequence = 0;
  std::uint32_t call = 0;
  std::uint32_t signature = 0;
  std::uint32_t is_from_proxy = 0;  ///< The two ends may differ in this.
};

/// A peer's announcement that it makes no further call.
struct Departure {
  ControlMessage message;
  std::chrono::steady_clock::time_point arrived = std::chrono::steady_clock::now();

  /// A peer that is failing gets a second to report its own error, which is the cause. If this rank
  /// failed at once, the launcher could end the job before that.
  bool is_due() const {
    return !message.header.has_failed ||
           std::chrono::steady_clock::now() - arrived >= std::chrono::seconds(1);
  }
};

/// The calls that all ranks make in the same order on one object: a plan, or a communicator's
/// set-up or reduction. They are numbered from 1. The progress lock guards it.
struct CallSequence : std::enable_shared_from_this<CallSequence> {
  /// One-off messages have no order, but their departures and probes need an id.
  static constexpr std::uint64_t messages_id = 0;
  static constexpr std::uint64_t set_up_id = 1;
  static constexpr std::uint64_t reduction_id = 2;
  static constexpr std::uint64_t first_plan_id = 3;
  /// Stands for the number of calls once graphs may make some, which the host does not see.
  static constexpr std::uint64_t uncounted = std::numeric_limits<std::uint64_t>::max();

  std::uint64_t id = 0;  ///< Alike on all ranks.
  std::weak_ptr<PeerMonitor> monitor;
  std::string name;     ///< Such as "plan 3". Empty for set-up.
  std::string subject;  ///< What waits, such as "the halo exchange of plan 3".
  std::string owner;    ///< What a peer drops to leave it, such as "the plan".
  /// What else may differ between two calls of the same name, and the rule that this breaks.
  std::string differences;
  std::string rule;
  /// Such as "exchange", for the call with this signature.
  std::function<std::string(std::uint32_t signature)> name_call;
  /// Of a plan whose stream waits: the peers that have not rung for `step`.
  std::function<std::vector<int>(std::uint32_t step)> ranks_behind;
  /// Of calls in which a rank passes on what it receives: whether the latest has yet to send to
  /// `peer`. Other calls send everything before they wait.
  std::function<bool(int peer)> owes;
  /// Called with true while `MPI_Finalize` waits for other ranks, and then once with false.
  std::function<void(bool waits)> on_finalize;

  std::uint64_t issued = 0;
  bool is_counted = true;
  /// A proxy sees the calls of graphs as they run. From then on `run` counts all calls, each when
  /// its messages begin to move.
  bool has_proxy = false;
  std::atomic<std::uint64_t> run{0};
  std::thread::id thread = std::this_thread::get_id();  ///< Of the latest call.
  std::map<int, Departure> departures;
  std::map<int, std::uint64_t> arrivals;  ///< By peer, the latest call that it has said it made.

  /// Counts a call.
  void issue(std::uint32_t signature) {
    signatures_[++issued % signatures_.size()] = signature;
    thread = std::this_thread::get_id();
  }

  /// The number of the latest call. It is alike on all ranks if `is_counted` or `has_proxy`.
  std::uint64_t latest() const { return has_proxy ? run.load() : issued; }

  /// Whether this rank is in that call, and has yet to send to `peer` in it.
  bool withholds(std::uint64_t call, int peer) const {
    return owes && is_counted && call == issued && owes(peer);
  }

  /// Empty unless the call is one of the latest.
  std::optional<std::uint32_t> signature_of(std::uint64_t call) const {
    if (!is_counted || call > issued || issued - call >= signatures_.size()) return std::nullopt;
    return signatures_[call % signatures_.size()];
  }

  /// For the messages of the latest call.
  CallHeader header_for(std::uint32_t signature) const {
    return {static_cast<std::uint32_t>(id), static_cast<std::uint32_t>(latest()), signature};
  }

  /// Throws unless the header that came from `peer`, at `received`, equals `own`.
  void require_same_call(const CallHeader& own, int peer, const void* received) const {
    CallHeader theirs;
    std::memcpy(&theirs, received, sizeof(theirs));
    if (theirs.sequence != own.sequence || theirs.call != own.call) {
      fail("a call of ", name, " met another call on rank ", peer, ": call ", own.call,
           " here, and call ", theirs.call,
           theirs.sequence == own.sequence ? "" : " of another plan", " there. ", rule);
    }
    if (theirs.signature != own.signature) {
      fail(describe_mismatch(own.signature, peer, theirs.signature));
    }
  }

  /// The error for two different signatures, as whole sentences.
  std::string describe_mismatch(std::uint32_t own, int peer, std::uint32_t other) const {
    const std::string here = name_call(own);
    const std::string there = name_call(other);
    return concat("a call of ", name, " met another call on rank ", peer, ": ", here, " here, and ",
                  there, here == there ? " of " + differences : "", " there. ", rule);
  }

  /// Tells a peer that this rank makes no call after number `calls`. `reason` follows "rank 3".
  ControlMessage departure_after(std::uint64_t calls, std::string reason) const {
    ControlMessage message{{ControlMessage::Kind::left}, std::move(reason)};
    message.header.sequence = id;
    message.header.call = is_counted || has_proxy ? calls : uncounted;
    message.header.signature = signature_of(calls).value_or(0);
    message.header.has_failed = std::uncaught_exceptions() > 0;
    return message;
  }

 private:
  std::array<std::uint32_t, 16> signatures_{};
};

}  // namespace halolink
