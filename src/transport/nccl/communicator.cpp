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

struct Cache {
  std::mutex mutex;
  std::map<std::vector<std::uint64_t>, Communicator> by_members;
};

}  // namespace

Communicator Communicator::join(const CommContext& context) {
  const Group& all = context.all();
  const Library* loaded = nullptr;
  all.together([&] {
    if (context.device() == nullptr) fail("NCCL needs a GPU on every rank.");
    loaded = &library();
  });
  const std::vector<std::uint64_t> members = all.gather(name_of(*context.device()));
  Cache& cache = process_wide<Cache>();
  std::optional<Communicator> known;
  {
    const std::lock_guard lock(cache.mutex);
    const auto found = cache.by_members.find(members);
    if (found != cache.by_members.end()) known = found->second;
  }
  if (!all.any(!known)) return known.value();

  std::vector<UniqueId> id(1);
  all.together([&] {
    if (all.rank() == 0) loaded->check(loaded->get_unique_id(id.data()), "ncclGetUniqueId");
  });
  id = all.broadcast(id, 0);
  Comm comm = nullptr;
  all.together([&] {
    const Watchdog::Watch watch =
        context.watchdog()->watch([] { return "set-up is waiting for ncclCommInitRank"; });
    const device::Scope scope(context.device().get());
    loaded->check(loaded->comm_init_rank(&comm, all.size(), id.front(), all.rank()),
                  "ncclCommInitRank");
  });
  const std::lock_guard lock(cache.mutex);
  return cache.by_members.insert_or_assign(members, Communicator(*loaded, comm)).first->second;
}

void Communicator::enqueue(const std::vector<Operation>& operations, Stream stream) const {
  library_->check(library_->group_start(), "ncclGroupStart");
  int result = 0;
  for (const auto& [is_send, peer, data, bytes] : operations) {
    if (result != 0 || bytes == 0) continue;
    result = is_send ? library_->send(data, bytes, byte_type, peer, comm_, stream)
                     : library_->recv(data, bytes, byte_type, peer, comm_, stream);
  }
  const int of_group = library_->group_end();
  library_->check(result, "ncclSend or ncclRecv");
  library_->check(of_group, "ncclGroupEnd");
}

void Communicator::check() const {
  int result = 0;
  library_->check(library_->comm_get_async_error(comm_, &result), "ncclCommGetAsyncError");
  library_->check(result, "a transfer of NCCL");
}

}  // namespace halolink::transport::nccl
