#include "core/threads.hpp"

#include "core/process_wide.hpp"

#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

namespace halolink {
namespace {

constexpr const char* tasks = "/proc/self/task/";

struct Census {
  std::mutex mutex;
  std::set<pid_t> of_mpi;
  std::optional<std::size_t> count;  ///< Of all threads, when `has_others` was worked out.
  bool has_others = false;
};

/// Empty without `/proc`.
std::set<pid_t> list_threads() {
  std::set<pid_t> ids;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(tasks, error), end; entry != end;
       entry.increment(error)) {
    ids.insert(std::stoi(entry->path().filename()));
  }
  return ids;
}

/// CUDA's are called `cuda-EvtHandlr` and the like. A thread inherits its name, and so the main
/// thread's says nothing.
bool has_library_name(pid_t id) {
  const auto name_of = [](pid_t thread) {
    std::string name;
    std::getline(std::ifstream(tasks + std::to_string(thread) + "/comm"), name);
    return name;
  };
  const std::string name = name_of(id);
  return (name.rfind("halolink", 0) == 0 || name.rfind("cuda", 0) == 0) &&
         name != name_of(getpid());
}

}  // namespace

std::thread start_thread(const char* name, std::function<void()> body) {
  std::thread thread([body = std::move(body)] {
    body();
    // One of the application's could take its place in the count.
    const std::lock_guard lock(process_wide<Census>().mutex);
    process_wide<Census>().count.reset();
  });
  const std::lock_guard lock(process_wide<Census>().mutex);
  pthread_setname_np(thread.native_handle(), name);
  process_wide<Census>().count.reset();
  return thread;
}

MpiThreads::MpiThreads() : before_(list_threads()) {}

MpiThreads::~MpiThreads() {
  const std::set<pid_t> after = list_threads();
  auto& census = process_wide<Census>();
  const std::lock_guard lock(census.mutex);
  std::set_difference(after.begin(), after.end(), before_.begin(), before_.end(),
                      std::inserter(census.of_mpi, census.of_mpi.end()));
}

bool has_other_application_threads() {
  struct stat directory {};
  if (stat(tasks, &directory) != 0) return true;
  const std::size_t count = directory.st_nlink - 2;  // It has a subdirectory for each thread.
  auto& census = process_wide<Census>();
  const std::lock_guard lock(census.mutex);
  if (count != census.count) {
    const auto caller = static_cast<pid_t>(syscall(SYS_gettid));
    const std::set<pid_t> ids = list_threads();
    census.count = ids.size();
    census.has_others = std::any_of(ids.begin(), ids.end(), [&](pid_t id) {
      return id != caller && census.of_mpi.count(id) == 0 && !has_library_name(id);
    });
  }
  return census.has_others;
}

}  // namespace halolink
