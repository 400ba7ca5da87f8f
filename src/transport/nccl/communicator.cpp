#include "transport/nccl/communicator.hpp"

#include "core/numbers.hpp"
#include "core/process_wide.hpp"

#include <map>
#include <mutex>

namespace halolink::transport::nccl {
namespace {

/// Tells a process's CUDA context from all others of the job.
std::uint64_t name_of(const device::Device& device) {
  static const std::uint64_t process = random_token();
  return scramble(process + device.context_id());
}

/// By a name that is alike on all ranks. One is lent out while it has another owner.
using Comms = std::map<std::uint64_t, std::shared_ptr<const Comm>>;

struct Cache {
  std::mutex mutex;
  std::map<std::vector<std::uint64_t>, Comms> by_members;
};

/// Collective. Null unless one is free on all ranks.
std::shared_ptr<const Comm> borrow(const Group& all, const std::vector<std::uint64_t>& members) {
  Comms claimed;  // So that no other thread takes one meanwhile.
  std::vector<std::uint64_t> names;
  {
    const std::lock_guard lock(process_wide<Cache>().mutex);
    for (const auto& entry : process_wide<Cache>().by_members[members]) {
      if (entry.second.use_count() == 1) names.push_back(claimed.insert(entry).first->first);
    }
  }
  for (const std::uint64_t name : all.broadcast(names, 0)) {
    if (!all.any(claimed.count(name) == 0)) return claimed.at(name);
  }
  return nullptr;
}

/// Collective.
std::shared_ptr<const Comm> create(const CommContext& context, const Library& loaded,
                                   const std::vector<std::uint64_t>& members) {
  struct Invitation {
    UniqueId id;
    std::uint64_t name;
  };
  const Group& all = context.all();
  std::vector<Invitation> invitation{{{}, random_token()}};
  all.together([&] {
    if (all.rank() == 0) loaded.check(loaded.get_unique_id(&invitation[0].id), "ncclGetUniqueId");
  });
  invitation = all.broadcast(invitation, 0);
  const auto comm = std::make_shared<Comm>();
  all.together([&] {
    const Watchdog::Watch watch =
        context.watchdog()->watch([] { return "set-up is waiting for ncclCommInitRank"; });
    const device::Scope scope(context.device().get());
    loaded.check(loaded.comm_init_rank(comm.get(), all.size(), invitation[0].id, all.rank()),
                 "ncclCommInitRank");
  });
  const std::lock_guard lock(process_wide<Cache>().mutex);
  return process_wide<Cache>().by_members[members][invitation[0].name] = comm;
}

}  // namespace

Communicator Communicator::join(const CommContext& context) {
  const Library* loaded = nullptr;
  context.all().together([&] {
    if (context.device() == nullptr) fail("NCCL needs a GPU on every rank.");
    loaded = &library();
  });
  const std::vector<std::uint64_t> members = context.all().gather(name_of(*context.device()));
  std::shared_ptr<const Comm> comm = borrow(context.all(), members);
  return {*loaded, comm != nullptr ? std::move(comm) : create(context, *loaded, members)};
}

void Communicator::enqueue(const std::vector<Operation>& operations, Stream stream) const {
  library_->check(library_->group_start(), "ncclGroupStart");
  int result = 0;
  for (const auto& [is_send, peer, data, bytes] : operations) {
    if (result != 0 || bytes == 0) continue;
    result = is_send ? library_->send(data, bytes, byte_type, peer, *comm_, stream)
                     : library_->recv(data, bytes, byte_type, peer, *comm_, stream);
  }
  const int of_group = library_->group_end();
  library_->check(result, "ncclSend or ncclRecv");
  library_->check(of_group, "ncclGroupEnd");
}

void Communicator::check() const {
  int result = 0;
  library_->check(library_->comm_get_async_error(*comm_, &result), "ncclCommGetAsyncError");
  library_->check(result, "a transfer of NCCL");
}

}  // namespace halolink::transport::nccl
