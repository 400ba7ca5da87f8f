#include "info/gather.hpp"

#include <numeric>
#include <string>
#include <string_view>
#include <type_traits>

namespace info {
namespace {

// The members of each type that travels. One list serves both directions.
auto members(Gpu& gpu) {
  return std::tie(gpu.ordinal, gpu.name, gpu.uuid, gpu.pci, gpu.numa_node, gpu.network_device,
                  gpu.cpus, gpu.adapter_down);
}
auto members(Link& link) {
  return std::tie(link.reach, link.send, link.halo, link.host, link.reasons);
}
auto members(Peers& peers) { return std::tie(peers.link, peers.count, peers.lowest); }
auto members(halolink::CudaAwareness& awareness) {
  return std::tie(awareness.aware, awareness.reason);
}
auto members(Rank& rank) {
  return std::tie(rank.rank, rank.node, rank.host, rank.cpus, rank.gpu, rank.other_gpus,
                  rank.distance, rank.ranks_on_gpu, rank.reason, rank.cuda_aware, rank.time_slices,
                  rank.ipc_fault, rank.graphs, rank.peers, rank.errors);
}

/// Walks a value, and hands the bytes of each scalar to `Move`, which either saves or fills them.
template <class Move>
class Walker {
 public:
  explicit Walker(Move move) : move_(move) {}

  template <class T>
  void operator()(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      move_(reinterpret_cast<char*>(&value), sizeof(T));
    } else {
      std::apply([this](auto&... member) { ((*this)(member), ...); }, members(value));
    }
  }
  template <class T>
  void operator()(std::optional<T>& value) {
    bool present = value.has_value();
    (*this)(present);
    if (present) (*this)(value ? *value : value.emplace());
  }
  template <class T>
  void operator()(std::vector<T>& list) {
    walk_list(list);
  }
  void operator()(std::string& text) { walk_list(text); }

 private:
  template <class List>
  void walk_list(List& list) {
    std::size_t size = list.size();
    (*this)(size);
    list.resize(size);
    for (auto& item : list) (*this)(item);
  }

  Move move_;
};

std::string pack(std::vector<Rank>& ranks) {
  std::string bytes;
  Walker save([&](const char* data, std::size_t size) { bytes.append(data, size); });
  for (Rank& rank : ranks) save(rank);
  return bytes;
}

std::vector<Rank> unpack(std::string_view bytes) {
  Walker fill([&](char* data, std::size_t size) { bytes.remove_prefix(bytes.copy(data, size)); });
  std::vector<Rank> ranks;
  while (!bytes.empty()) fill(ranks.emplace_back());
  return ranks;
}

}  // namespace

std::vector<Rank> gather_on_root(MPI_Comm comm, std::vector<Rank> mine) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  const std::string bytes = pack(mine);
  const int length = static_cast<int>(bytes.size());

  std::vector<int> lengths(size, 0);
  MPI_Gather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, 0, comm);
  std::vector<int> starts(size + 1, 0);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);

  std::string all(starts.back(), '\0');  // Empty, except on rank 0.
  MPI_Gatherv(bytes.data(), length, MPI_BYTE, all.data(), lengths.data(), starts.data(), MPI_BYTE,
              0, comm);
  return unpack(all);
}

}  // namespace info
