#pragma once

#include "core/call_sequence.hpp"
#include "core/control_channel.hpp"
#include "core/group.hpp"
#include "core/rank_tree.hpp"
#include "core/settings.hpp"

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace halolink {

/// What a communicator knows of its peers' calls: who has left, and who is waiting for this rank.
///
/// It outlives the communicator until every rank has dropped theirs and no message is in flight.
/// Only then is the MPI communicator freed, because MPI would deliver a late message to the next
/// communicator that gets the same context. `MPI_Finalize` waits for that too.
///
/// Use it under the progress lock.
class PeerMonitor : public std::enable_shared_from_this<PeerMonitor> {
 public:
  /// Tells the peers that this rank has left. It takes the lock itself.
  struct Close {
    void operator()(PeerMonitor* monitor) const noexcept;
  };
  using Owner = std::unique_ptr<PeerMonitor, Close>;

  /// Local, but every rank of the group must do it. It takes the lock itself.
  static Owner open(const Group& group);
  explicit PeerMonitor(const Group& group);

  /// Those of the process, closing ones too.
  static const std::list<std::shared_ptr<PeerMonitor>>& all();
  /// Polls one of them, each in its turn. This also lets MPI advance the application's requests.
  static void poll_next();
  /// For `MPI_Finalize`, without the lock. Returns when every rank of every communicator has
  /// dropped it or come here too. Those that are not dropped then work as before.
  static void close_all();

  /// Why a collective on `comm` can never end, if a member is known to be in `MPI_Finalize`.
  static std::optional<std::string> find_finalized_member(MPI_Comm comm);
  /// Whether one has been dropped here, and still has peers to answer.
  static bool any_is_closing();

  /// Reads the control messages that have arrived.
  void poll();

  int rank() const { return rank_; }
  const RankTree& tree() const { return tree_; }
  ControlChannel& channel() { return channel_; }
  /// False once every rank has closed, after which nobody would collect a probe or a departure.
  bool peers_listen() const { return closing_rounds_ == 0; }

  /// The caller keeps it alive for as long as departures from it matter.
  std::shared_ptr<CallSequence> add_sequence(std::uint64_t id);
  std::shared_ptr<CallSequence> find_sequence(std::uint64_t id) const;
  CallSequence& set_up() { return *set_up_; }
  /// Who and why, if a neighbour in the tree has given up a set-up call that this rank has begun.
  std::optional<std::string> abandoned_set_up() const;

  /// The probes for calls that this rank had not made when they arrived.
  const std::list<ControlMessage>& probes() const { return probes_; }
  TreeReduction::Inbox& set_up_inbox() { return set_up_inbox_; }
  /// By neighbour in the tree, the latest message of the kind `missing`.
  const std::map<int, ControlMessage>& missing_ranks() const { return missing_ranks_; }

  /// Is called at each poll until it returns true. It receives what a peer sent to a dropped plan.
  /// `peers_are_closed` says that no further departure will arrive.
  using Drain = std::function<bool(bool peers_are_closed)>;
  void add_drain(Drain drain) { drains_.push_back(std::move(drain)); }

  /// Of the packets of one-off messages, with one peer.
  struct Contact {
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    bool was_asked = false;  ///< To say when it leaves.
    bool was_told = false;   ///< That this rank has left.
  };
  /// From the first use on, that peer is told when this rank leaves. Telling every rank would
  /// connect every pair, so the others learn it when they ask.
  Contact& contact(int peer) { return contacts_[peer]; }
  /// Why no further packet can come from `peer`, if that is so. `asks` has the peer say when it is.
  std::optional<std::string> departure_of(int peer, bool asks);
  /// Takes the packets that have arrived, while this rank closes.
  void collect_packets_with(std::function<void()> collect) {
    collect_packets_ = std::move(collect);
  }

 private:
  enum class State { open, dropped, finalizing };

  void close(State state);
  void announce_departure(int peer);
  void read(ControlMessage message);
  void read_probe(ControlMessage probe);
  /// Returns whether the probe needs no more attention.
  bool answer(const ControlMessage& probe);
  bool answer_query(const ControlMessage& query);
  void count_messages_in_flight();
  bool is_closed();
  void reopen();

  int rank_;
  Log log_;
  RankTree tree_;
  ControlChannel channel_;
  State state_ = State::open;
  std::map<std::uint64_t, std::weak_ptr<CallSequence>> sequences_;
  std::size_t sequences_after_pruning_ = 0;
  std::shared_ptr<CallSequence> messages_;
  std::shared_ptr<CallSequence> set_up_;
  std::list<ControlMessage> probes_;
  std::list<ControlMessage> queries_;
  TreeReduction::Inbox set_up_inbox_;
  std::map<int, ControlMessage> missing_ranks_;
  std::list<Drain> drains_;
  std::map<int, Contact> contacts_;
  std::function<void()> collect_packets_;

  TreeReduction::Inbox closing_inbox_;
  std::optional<TreeReduction> closing_;
  int closing_rounds_ = 0;  ///< That are over.
  bool nothing_is_in_flight_ = false;
};

/// Collective, and the first step of every set-up call. It returns once all ranks have come with
/// the same `call`, such as "Halo", so that MPI's collectives cannot be mismatched after it.
///
/// If they have come with different calls it throws on all, naming two of them. It also throws if a
/// rank can never come, and set-up on this communicator is then over.
void check_collective_call(PeerMonitor& monitor, const Settings& settings, const std::string& call);

}  // namespace halolink
