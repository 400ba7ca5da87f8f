#pragma once

// Tells the application's threads from those that halolink, MPI and CUDA run for themselves.

#include "core/non_copyable.hpp"

#include <sys/types.h>

#include <functional>
#include <set>
#include <thread>

namespace halolink {

/// A thread of the library's own. `name` begins with "halolink", and has at most 15 characters.
std::thread start_thread(const char* name, std::function<void()> body);

/// The threads that begin while this lives are MPI's own.
class MpiThreads : NonCopyable {
 public:
  MpiThreads();
  ~MpiThreads();

 private:
  std::set<pid_t> before_;
};

/// Whether the application may have a thread besides the caller. A thread of unknown origin counts
/// as the application's. It costs one system call while no thread begins or ends.
bool has_other_application_threads();

}  // namespace halolink
