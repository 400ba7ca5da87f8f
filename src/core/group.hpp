#pragma once

#include "core/error.hpp"
#include "core/mpi.hpp"
#include "core/settings.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <string>
#include <type_traits>
#include <vector>

namespace halolink {

/// Ranks that set things up together, on a communicator of their own. Its collectives advance the
/// process's pending requests while they wait, and warn if a rank does not take part.
///
/// Except in `swap_with`, a rank talks only to a number of others that grows with the logarithm of
/// the size. MPI's own non-blocking allgather and alltoall may connect every pair.
class Group {
 public:
  /// Collective. Resolves the settings, and fails on all ranks if one rank's are bad.
  static Group join(MPI_Comm comm, const Options& options, const char* caller);

  /// Collective: the ranks of this node, or of this pretend node.
  Group node() const;

  /// Collective: the ranks that give the same `name`, as far as a hash of 62 bits tells.
  Group split(const std::string& name) const;

  int rank() const { return rank_; }
  int size() const { return size_; }
  MPI_Comm comm() const { return comm_->get(); }
  const std::shared_ptr<const mpi::Comm>& shared_comm() const { return comm_; }
  /// See `mpi::Comm::never_free`.
  void expect_stray_messages() const { comm_->never_free(); }
  const Settings& settings() const { return settings_; }

  /// Runs `step`, which must be local. If it throws on any rank, this throws on all.
  void together(const std::function<void()>& step) const;

  /// Every rank's `value`, in rank order.
  template <class T>
  std::vector<T> gather(const T& value) const {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> all(size_, value);
    gather_bytes(all.data(), [](int /*rank*/) { return sizeof(T); });
    return all;
  }

  /// Every rank's `list`, in rank order. `List` is a vector or a string.
  template <class List>
  std::vector<List> gather_lists(List list) const {
    const std::vector<std::size_t> counts = gather(list.size());
    together([&] { list.resize(std::accumulate(counts.begin(), counts.end(), std::size_t{0})); });
    gather_bytes(list.data(), [&](int rank) { return counts[rank] * item_bytes<List>(); });
    std::vector<List> lists;
    together([&] { lists = cut(list, counts); });
    return lists;
  }

  /// Whether `flag` is true on some rank.
  bool any(bool flag) const;
  /// `size()` if there is none.
  int first_rank_with(bool flag) const;
  double greatest(double value) const;

  /// `root`'s `list`.
  template <class List>
  List broadcast(List list, int root) const {
    std::size_t count = list.size();
    broadcast_bytes(&count, sizeof(count), root);
    list.resize(count);
    broadcast_bytes(list.data(), count * item_bytes<List>(), root);
    return list;
  }

  /// Hands each list to the rank that is its key, and returns the lists that came in exchange. A
  /// rank must have a list for a peer exactly if that peer has one for it.
  template <class List>
  std::map<int, List> swap_with(const std::map<int, List>& outgoing) const {
    std::map<int, List> incoming;
    std::vector<Transfer> transfers;
    transfers.reserve(outgoing.size());
    for (const auto& [peer, list] : outgoing)
      transfers.push_back(transfer(list, peer, incoming[peer], peer));
    run(transfers);
    return incoming;
  }

  /// Hands `lists[r]` to rank r, and returns what each rank had for this one. A list travels in
  /// hops of powers of two, as in Bruck's algorithm.
  template <class List>
  std::vector<List> all_to_all(std::vector<List> lists) const {
    std::rotate(lists.begin(), lists.begin() + rank_, lists.end());  // By their distance to go.
    for (std::int64_t hop = 1; hop < size_; hop *= 2) {
      const auto for_each_that_hops = [&](auto visit) {
        for (int distance = 0; distance < size_; ++distance)
          if ((distance & hop) != 0) visit(lists[distance]);
      };
      std::vector<std::size_t> counts_out;
      std::vector<std::size_t> counts_in;
      List out;
      List in;
      together([&] {
        for_each_that_hops([&](const List& list) { counts_out.push_back(list.size()); });
        out.reserve(std::accumulate(counts_out.begin(), counts_out.end(), std::size_t{0}));
        for_each_that_hops([&](List& list) {
          out.insert(out.end(), list.begin(), list.end());
          list = List();
        });
      });
      run({transfer(counts_out, shifted(hop), counts_in, shifted(-hop)),
           transfer(out, shifted(hop), in, shifted(-hop))});
      out = List();
      together([&] {
        std::vector<List> arrived = cut(in, counts_in);
        auto next = arrived.begin();
        for_each_that_hops([&](List& list) { list = std::move(*next++); });
      });
    }
    std::rotate(lists.begin(), lists.begin() + rank_ + 1, lists.end());
    std::reverse(lists.begin(), lists.end());
    return lists;
  }

  static constexpr int packet_tag = 0;
  static constexpr int set_up_tag = 1;
  static constexpr int control_tag = 2;
  static constexpr int first_free_tag = 3;

 private:
  /// A send, and a receive whose length is not known beforehand.
  struct Transfer {
    const void* data;
    std::uint64_t bytes;
    int destination;
    int source;
    std::function<void*(std::size_t bytes)> make_room;
  };

  Group(mpi::Comm comm, Settings settings);

  template <class List>
  static constexpr std::size_t item_bytes() {
    static_assert(std::is_trivially_copyable_v<typename List::value_type>);
    return sizeof(typename List::value_type);
  }

  template <class List>
  static Transfer transfer(const List& out, int destination, List& in, int source) {
    return {out.data(), out.size() * item_bytes<List>(), destination, source,
            [&in](std::size_t bytes) -> void* {
              in.resize(bytes / item_bytes<List>());
              return in.data();
            }};
  }

  template <class List>
  static std::vector<List> cut(const List& items, const std::vector<std::size_t>& counts) {
    std::vector<List> lists;
    lists.reserve(counts.size());
    const auto* next = items.data();
    for (const std::size_t count : counts) {
      lists.emplace_back(next, next + count);
      next += count;
    }
    return lists;
  }

  /// The rank that is `hop` further round the ring. `hop` is at least `-size()`.
  int shifted(std::int64_t hop) const { return static_cast<int>((hop + rank_ + size_) % size_); }
  /// Collective over all ranks, also those without a transfer.
  void run(const std::vector<Transfer>& transfers) const;
  /// `all` begins with this rank's bytes, and has room for everybody's.
  void gather_bytes(void* all, const std::function<std::size_t(int rank)>& bytes_of) const;
  void broadcast_bytes(void* data, std::size_t bytes, int root) const;

  std::shared_ptr<const mpi::Comm> comm_;
  Settings settings_;
  int rank_ = 0;
  int size_ = 0;
};

/// One thing that all ranks must say alike, such as "the number of fields" and "3".
struct AgreedValue {
  std::string subject;
  std::string value;
};

/// Collective. Throws on all ranks, naming the first difference, unless each rank's values are
/// rank 0's. A value that fixes how many follow must come before them.
void require_agreement(const Group& group, const char* caller,
                       const std::vector<AgreedValue>& values, const char* remedy);

}  // namespace halolink
