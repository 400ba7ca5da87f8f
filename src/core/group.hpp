#pragma once

#include "core/error.hpp"
#include "core/mpi.hpp"
#include "core/settings.hpp"

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

namespace halolink {

/// Ranks that set things up together, on a communicator of their own. Its collectives advance the
/// process's pending requests while they wait, and warn if a rank does not take part.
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
    std::vector<T> all(size_);
    gather_bytes(&value, all.data(), sizeof(T));
    return all;
  }

  /// Whether `flag` is true on some rank.
  bool any(bool flag) const;

  /// Every rank's `list`, in rank order. `List` is a vector or a string.
  template <class List>
  std::vector<List> gather_lists(const List& list) const {
    return all_to_all(std::vector<List>(size_, list));
  }

  /// `root`'s `list`.
  template <class List>
  List broadcast(List list, int root) const {
    static_assert(std::is_trivially_copyable_v<typename List::value_type>);
    std::size_t count = list.size();
    broadcast_bytes(&count, sizeof(count), root);
    list.resize(count);
    broadcast_bytes(list.data(), count * sizeof(typename List::value_type), root);
    return list;
  }

  /// Hands `outgoing[r]` to rank r, and returns what each rank had for this one.
  template <class List>
  std::vector<List> all_to_all(const std::vector<List>& outgoing) const {
    using Item = typename List::value_type;
    static_assert(std::is_trivially_copyable_v<Item>);
    std::vector<SendBuffer> buffers;
    buffers.reserve(outgoing.size());
    for (const List& list : outgoing) buffers.push_back({list.data(), list.size() * sizeof(Item)});
    std::vector<List> incoming(size_);
    all_to_all_bytes(buffers, [&](int source, std::size_t bytes) -> void* {
      incoming[source].resize(bytes / sizeof(Item));
      return incoming[source].data();
    });
    return incoming;
  }

  static constexpr int packet_tag = 0;
  static constexpr int all_to_all_tag = 1;
  static constexpr int control_tag = 2;
  static constexpr int first_free_tag = 3;

 private:
  struct SendBuffer {
    const void* data;
    std::size_t bytes;
  };

  Group(mpi::Comm comm, Settings settings);

  /// `size()` if there is none.
  int first_rank_with(bool flag) const;
  void gather_bytes(const void* mine, void* all, std::size_t bytes) const;
  void broadcast_bytes(void* data, std::size_t bytes, int root) const;
  void all_to_all_bytes(const std::vector<SendBuffer>& outgoing,
                        const std::function<void*(int, std::size_t)>& allocate) const;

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
