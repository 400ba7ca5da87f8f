#include "core/group.hpp"

#include "core/numbers.hpp"
#include "core/peer_monitor.hpp"
#include "core/progress.hpp"
#include "core/proxy_thread.hpp"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <new>
#include <optional>
#include <sstream>

namespace halolink {
namespace {

/// A rank may give up the check of a set-up call just as it completes for the others.
void require_live_set_up(MPI_Comm comm) {
  for (const std::shared_ptr<PeerMonitor>& monitor : PeerMonitor::all()) {
    const std::optional<std::string> cause = monitor->abandoned_set_up();
    if (!cause || monitor->channel().comm().get() != comm) continue;
    // MPI cannot cancel a collective, so its buffers cannot be given back to a caller.
    end_job(concat("a set-up call is waiting for ", *cause, " Ending the job."));
  }
}

template <class Examine>
void await(mpi::Request& request, const Settings& settings, Examine examine) {
  Progress::instance().wait_until(
      settings, [&] { return request.test(); },
      [] {
        return "a collective set-up call is waiting for the other ranks. Every rank must build "
               "the same objects in the same order";
      },
      [&] {
        examine();
        return 0;
      });
}

void await(mpi::Request& request, const Group& group) {
  await(request, group.settings(), [&] { require_live_set_up(group.comm()); });
}

/// Lets a blocking MPI collective follow without starving pending requests.
void barrier(MPI_Comm comm, const Settings& settings) {
  mpi::Request request;
  CHECK_MPI(MPI_Ibarrier(comm, request.handle()));
  await(request, settings, [&] {
    const std::optional<std::string> member = PeerMonitor::find_finalized_member(comm);
    if (!member && !Interruption::is_due_here()) return;
    *request.handle() = MPI_REQUEST_NULL;  // MPI forbids freeing a collective's request.
    Interruption::fail_if_due();
    fail("a set-up call is waiting for ", *member, ". All ranks must make the same calls.");
  });
}

/// Calls `action(offset, bytes)` for pieces small enough for MPI's `int` counts.
template <class Action>
void in_pieces(std::size_t bytes, Action action) {
  for (std::size_t offset = 0; offset < bytes; offset += gibibyte) {
    action(offset, static_cast<int>(std::min(gibibyte, bytes - offset)));
  }
}

/// Sends and receives of a group's set-up, which are awaited together.
class Messages {
 public:
  explicit Messages(const Group& group) : group_(group) {}

  void send(const void* data, std::size_t bytes, int peer) {
    in_pieces(bytes, [&](std::size_t offset, int count) {
      CHECK_MPI(MPI_Isend(static_cast<const std::byte*>(data) + offset, count, MPI_BYTE, peer,
                          Group::set_up_tag, group_.comm(), requests_.emplace_back().handle()));
    });
  }
  void receive(void* data, std::size_t bytes, int peer) {
    in_pieces(bytes, [&](std::size_t offset, int count) {
      CHECK_MPI(MPI_Irecv(static_cast<std::byte*>(data) + offset, count, MPI_BYTE, peer,
                          Group::set_up_tag, group_.comm(), requests_.emplace_back().handle()));
    });
  }
  void await_all() {
    for (mpi::Request& request : requests_) await(request, group_);
    requests_.clear();
  }

 private:
  const Group& group_;
  std::vector<mpi::Request> requests_;
};

/// Collective. Tells the threads that poll whether they have cores to themselves.
void count_cores(const Group& ranks) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  // If this fails no core is counted, which errs on the side of yielding.
  static_cast<void>(sched_getaffinity(0, sizeof(cores), &cores));
  const int own = CPU_COUNT(&cores);
  for (const cpu_set_t& theirs : ranks.gather(cores)) CPU_OR(&cores, &cores, &theirs);
  const int all = CPU_COUNT(&cores);
  if (ranks.size() > all) Progress::instance().expect_oversubscription();
  if (own < 2) Progress::instance().expect_one_core();
  if (own < 2 || 2 * ranks.size() > all) ProxyThread::instance().expect_no_spare_core();
}

void require_usable(MPI_Comm comm, const char* caller) {
  mpi::require_running(caller);
  int world_rank = 0;
  CHECK_MPI(MPI_Comm_rank(MPI_COMM_WORLD, &world_rank));
  set_reporting_rank(world_rank);
  if (comm == MPI_COMM_NULL) {
    fail(caller, ": the communicator is MPI_COMM_NULL. Call it only on ranks that are members.");
  }
  int is_inter = 0;
  CHECK_MPI(MPI_Comm_test_inter(comm, &is_inter));
  if (is_inter != 0) {
    fail(caller, ": this is an intercommunicator. Join its groups with MPI_Intercomm_merge.");
  }
}

}  // namespace

Group::Group(mpi::Comm comm, Settings settings)
    : comm_(std::make_shared<mpi::Comm>(std::move(comm))), settings_(std::move(settings)) {
  CHECK_MPI(MPI_Comm_rank(comm_->get(), &rank_));
  CHECK_MPI(MPI_Comm_size(comm_->get(), &size_));
}

Group Group::join(MPI_Comm comm, const Options& options, const char* caller) {
  require_usable(comm, caller);
  Settings settings;
  std::exception_ptr error;
  try {
    settings = resolve_settings(options);
  } catch (const Error&) {
    error = std::current_exception();
  }
  barrier(comm, settings);
  Group group(mpi::Comm::duplicate(comm), std::move(settings));
  group.together([&] {
    if (error) std::rethrow_exception(error);
  });
  return group;
}

Group Group::node() const {
  barrier(comm(), settings_);
  const Group real(comm_->split_by_node(), settings_);
  count_cores(real);
  // The node's first rank decides, in case the ranks' settings differ.
  const std::int64_t parts = real.gather(settings_.pretend_nodes).front();
  barrier(real.comm(), settings_);
  return {real.comm_->split(static_cast<int>(real.rank() * parts / real.size())), settings_};
}

Group Group::split(const std::string& name) const {
  const std::uint64_t hash = scramble(std::hash<std::string>()(name));
  barrier(comm(), settings_);
  return {comm_->split(static_cast<int>(hash >> 33U)).split(static_cast<int>(hash & 0x7fffffffU)),
          settings_};
}

void Group::together(const std::function<void()>& step) const {
  std::optional<std::string> cause;
  try {
    step();
  } catch (const std::bad_alloc&) {
    cause = "out of host memory during set-up.";
  } catch (const std::exception& error) {
    cause = cause_of(error);
  }
  const int first_failed = first_rank_with(cause.has_value());
  if (first_failed == size_) return;
  const std::string first_cause = broadcast(cause.value_or(""), first_failed);
  if (cause) fail(*cause);
  fail("set-up failed on rank ", first_failed, ": ", first_cause);
}

bool Group::any(bool flag) const { return first_rank_with(flag) < size_; }

int Group::first_rank_with(bool flag) const {
  int first = flag ? rank_ : size_;
  mpi::Request request;
  CHECK_MPI(MPI_Iallreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm(), request.handle()));
  await(request, *this);
  return first;
}

double Group::greatest(double value) const {
  mpi::Request request;
  CHECK_MPI(MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, comm(), request.handle()));
  await(request, *this);
  return value;
}

// Each round doubles the ranks, from this one on, whose bytes are here.
void Group::gather_bytes(void* all, const std::function<std::size_t(int)>& bytes_of) const {
  const auto bytes_from = [&](std::int64_t first, std::int64_t ranks) {
    std::size_t bytes = 0;
    for (std::int64_t hop = first; hop < first + ranks; ++hop) bytes += bytes_of(shifted(hop));
    return bytes;
  };
  auto* const start = static_cast<std::byte*>(all);
  Messages messages(*this);
  for (std::int64_t hop = 1; hop < size_; hop *= 2) {
    const std::int64_t ranks = std::min(hop, size_ - hop);
    messages.receive(start + bytes_from(0, hop), bytes_from(hop, ranks), shifted(hop));
    messages.send(start, bytes_from(0, ranks), shifted(-hop));
    messages.await_all();
  }
  std::rotate(start, start + bytes_from(0, size_ - rank_), start + bytes_from(0, size_));
}

void Group::broadcast_bytes(void* data, std::size_t bytes, int root) const {
  in_pieces(bytes, [&](std::size_t offset, int count) {
    mpi::Request request;
    CHECK_MPI(MPI_Ibcast(static_cast<std::byte*>(data) + offset, count, MPI_BYTE, root, comm(),
                         request.handle()));
    await(request, *this);
  });
}

void Group::run(const std::vector<Transfer>& transfers) const {
  Messages messages(*this);
  std::vector<std::uint64_t> bytes_in(transfers.size());
  for (std::size_t i = 0; i < transfers.size(); ++i) {
    messages.receive(&bytes_in[i], sizeof(std::uint64_t), transfers[i].source);
    messages.send(&transfers[i].bytes, sizeof(std::uint64_t), transfers[i].destination);
  }
  messages.await_all();

  // Nothing is sent before every rank has its room.
  std::vector<void*> rooms(transfers.size());
  together([&] {
    for (std::size_t i = 0; i < transfers.size(); ++i)
      rooms[i] = transfers[i].make_room(bytes_in[i]);
  });
  for (std::size_t i = 0; i < transfers.size(); ++i) {
    messages.receive(rooms[i], bytes_in[i], transfers[i].source);
    messages.send(transfers[i].data, transfers[i].bytes, transfers[i].destination);
  }
  messages.await_all();
}

void require_agreement(const Group& group, const char* caller,
                       const std::vector<AgreedValue>& values, const char* remedy) {
  std::string lines;
  for (const AgreedValue& value : values) lines += value.value + '\n';
  std::istringstream first_rank(group.broadcast(lines, 0));
  group.together([&] {
    std::string expected;
    for (const AgreedValue& value : values) {
      std::getline(first_rank, expected);
      if (value.value != expected) {
        fail(caller, ": ", value.subject, " is ", value.value, " on rank ", group.rank(),
             ", but rank 0 gave ", expected, ". ", remedy);
      }
    }
  });
}

}  // namespace halolink
