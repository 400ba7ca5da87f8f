#include "simulated/nccl.hpp"

#include "core/error.hpp"
#include "core/numbers.hpp"
#include "core/process_wide.hpp"
#include "device/stream_order.hpp"
#include "simulated/kernel_signals.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>
#include <list>
#include <map>
#include <mutex>

namespace halolink::simulated {
namespace {

using transport::nccl::Comm;
using transport::nccl::UniqueId;

constexpr int system_error = 2;

struct NcclComm {
  std::string id;
  int rank = 0;
  int listener = -1;
  std::map<int, int> sockets;  ///< By peer.
  std::optional<device::StreamOrder> order;
};

struct NcclTransfer {
  bool is_send;
  int peer;
  std::byte* data;
  std::size_t bytes;
};

struct NcclState {
  Driver* driver = nullptr;
  std::list<NcclComm> comms;
  std::mutex mutex;
  std::optional<std::string> failing_call;

  // Of the open group:
  std::vector<NcclTransfer> transfers;
  NcclComm* comm = nullptr;
  Stream stream = nullptr;
};

NcclState& nccl_state() { return process_wide<NcclState>(); }

int outcome_of(const char* call) {
  const std::lock_guard lock(nccl_state().mutex);
  return nccl_state().failing_call == call ? system_error : 0;
}

/// Calls `bind` or `connect` for a rank's address, which is in Linux's abstract namespace.
template <class Call>
int at_address(Call call, int socket, const NcclComm& comm, int rank) {
  sockaddr_un address{AF_UNIX, {}};
  concat(comm.id, '.', rank).copy(&address.sun_path[1], sizeof(address.sun_path) - 1);
  return call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof(address));
}

int start_comm(Comm* made, int ranks, UniqueId id, int rank) {
  NcclState& state = nccl_state();
  NcclComm& comm = state.comms.emplace_back();
  comm.id = id.bytes.data();
  comm.rank = rank;
  comm.listener = socket(AF_UNIX, SOCK_STREAM, 0);
  if (at_address(bind, comm.listener, comm, rank) != 0 || listen(comm.listener, ranks) != 0) {
    return system_error;
  }
  *made = &comm;
  return outcome_of("ncclCommInitRank");
}

/// The higher rank calls, and says who it is.
bool connect_peers(NcclComm& comm, const std::vector<NcclTransfer>& transfers) {
  for (const NcclTransfer& transfer : transfers) {
    if (transfer.peer > comm.rank || comm.sockets.count(transfer.peer) != 0) continue;
    const int made = comm.sockets[transfer.peer] = socket(AF_UNIX, SOCK_STREAM, 0);
    if (at_address(connect, made, comm, transfer.peer) != 0 ||
        write(made, &comm.rank, sizeof(int)) != sizeof(int)) {
      return false;
    }
  }
  for (const NcclTransfer& transfer : transfers) {
    while (comm.sockets.count(transfer.peer) == 0) {
      const int made = accept(comm.listener, nullptr, nullptr);
      int peer = 0;
      if (recv(made, &peer, sizeof(peer), MSG_WAITALL) != sizeof(peer)) return false;
      comm.sockets[peer] = made;
    }
  }
  return true;
}

/// Returns whether all are done. As in NCCL, a second transfer with any peer waits for the first
/// with every peer.
bool advance_transfers(std::vector<NcclTransfer>& transfers, const std::map<int, int>& sockets) {
  std::map<std::pair<bool, int>, int> counts;
  std::map<int, std::vector<NcclTransfer*>> unfinished_by_round;
  for (NcclTransfer& transfer : transfers) {
    const int round = counts[{transfer.is_send, transfer.peer}]++;
    if (transfer.bytes > 0) unfinished_by_round[round].push_back(&transfer);
  }
  if (unfinished_by_round.empty()) return true;
  for (NcclTransfer* transfer : unfinished_by_round.begin()->second) {
    auto& [is_send, peer, data, bytes] = *transfer;
    const ssize_t moved = is_send ? send(sockets.at(peer), data, bytes, MSG_DONTWAIT | MSG_NOSIGNAL)
                                  : recv(sockets.at(peer), data, bytes, MSG_DONTWAIT);
    data += std::max<ssize_t>(moved, 0);
    bytes -= std::max<ssize_t>(moved, 0);
  }
  return false;
}

int end_group() {
  NcclState& state = nccl_state();
  const std::vector<NcclTransfer> transfers = std::exchange(state.transfers, {});
  if (transfers.empty()) return 0;
  NcclComm& comm = *state.comm;
  if (outcome_of("ncclGroupEnd") != 0 || !connect_peers(comm, transfers)) return system_error;
  if (!comm.order) comm.order.emplace(state.driver->open(state.driver->current()));
  const device::Capture capture = state.driver->streams().capture_of(state.stream);
  if (capture) comm.order->enter_graph(state.stream, capture);
  comm.order->follow(state.stream, capture);
  state.driver->streams().enqueue(state.stream, [transfers, sockets = comm.sockets] {
    std::vector<NcclTransfer> left = transfers;
    for (NcclTransfer& transfer : left) {
      transfer.data = checked_reach(nccl_state().driver->memory(), transfer.data);
    }
    poll_until([&] { return advance_transfers(left, sockets); }, std::chrono::nanoseconds::max());
  });
  comm.order->mark(state.stream, capture);
  if (capture) comm.order->leave_graph(state.stream, capture);
  return 0;
}

template <bool IsSend, class Data>
int add_transfer(Data* data, std::size_t count, int /*type*/, int peer, Comm comm, Stream stream) {
  NcclState& state = nccl_state();
  state.transfers.push_back(
      {IsSend, peer, const_cast<std::byte*>(static_cast<const std::byte*>(data)), count});
  state.comm = static_cast<NcclComm*>(comm);
  state.stream = stream;
  return 0;
}

}  // namespace

const transport::nccl::Library& nccl_on(Driver& driver) {
  nccl_state().driver = &driver;
  static const transport::nccl::Library library{
      [](int /*result*/) { return "simulated system error"; },
      [](Comm /*comm*/) { return ""; },
      [](UniqueId* id) {
        concat("halolink-nccl-", random_token()).copy(id->bytes.data(), id->bytes.size() - 1);
        return 0;
      },
      start_comm,
      [](Comm /*comm*/, int* result) {
        *result = outcome_of("ncclCommGetAsyncError");
        return 0;
      },
      [] { return 0; },
      end_group,
      add_transfer<true, const void>,
      add_transfer<false, void>};
  return library;
}

void fail_in_nccl(std::optional<std::string> call) {
  const std::lock_guard lock(nccl_state().mutex);
  nccl_state().failing_call = std::move(call);
}

}  // namespace halolink::simulated
