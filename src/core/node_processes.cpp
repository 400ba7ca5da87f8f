#include "core/node_processes.hpp"

#include "core/process_wide.hpp"
#include "core/progress.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <list>
#include <mutex>

namespace halolink {
namespace {

struct NodeProcess {
  int rank;
  pid_t id;
  ino_t id_namespace;  ///< 0 if it is unknown. An id means nothing in another.
};

struct WatchedProcesses {
  std::mutex mutex;
  std::list<std::weak_ptr<std::vector<NodeProcess>>> nodes;
};

ino_t own_pid_namespace() {
  struct stat status {};
  return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

}  // namespace

std::shared_ptr<void> watch_node_processes(const Group& node, int rank) {
  const NodeProcess own{rank, getpid(), own_pid_namespace()};
  const auto visible = std::make_shared<std::vector<NodeProcess>>();
  for (const NodeProcess& process : node.gather(own)) {
    if (own.id_namespace != 0 && process.id_namespace == own.id_namespace)
      visible->push_back(process);
  }
  auto& watched = process_wide<WatchedProcesses>();
  const std::lock_guard lock(watched.mutex);
  watched.nodes.remove_if([](const auto& older) { return older.expired(); });
  watched.nodes.push_back(visible);
  return visible;
}

std::optional<int> find_dead_rank() {
  if (Progress::instance().is_finalizing()) return std::nullopt;
  auto& watched = process_wide<WatchedProcesses>();
  const std::lock_guard lock(watched.mutex);
  for (const auto& node : watched.nodes) {
    const auto processes = node.lock();
    if (processes == nullptr) continue;
    for (const NodeProcess& process : *processes) {
      if (kill(process.id, 0) != 0 && errno == ESRCH) return process.rank;
    }
  }
  return std::nullopt;
}

}  // namespace halolink
