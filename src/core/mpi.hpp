#pragma once

// RAII around MPI. Every owner here may outlive `MPI_Finalize`.

#include <mpi.h>

#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace halolink::mpi {

/// Throws unless `code` is `MPI_SUCCESS`. The error names `call`, without its arguments.
void check(int code, std::string_view call);
#define CHECK_MPI(call) halolink::mpi::check(call, #call)

/// Whether MPI has been initialised and not yet finalized.
bool running() noexcept;

/// Throws, naming `caller`, unless MPI is running.
void require_running(const char* caller);

/// Whether any thread may call MPI at any time.
bool is_thread_multiple();

/// Whether MPI is running, and its thread level lets this thread call it. Calls that the library
/// makes in the background depend on this.
bool may_call() noexcept;

/// Is set by a thread of the library's own that MPI's thread level does not allow for.
inline thread_local bool is_forbidden_on_this_thread = false;

/// The largest tag that this MPI accepts. It is at least 32767.
int largest_tag();

/// The number in `to` of the process that is `rank` in `from`, if it is a member.
std::optional<int> translate_rank(int rank, MPI_Comm from, MPI_Comm to);

/// A communicator of the library's own, which returns errors in place of aborting.
class Comm {
 public:
  /// Collective.
  static Comm duplicate(MPI_Comm comm);
  /// Collective: the ranks that can share memory with this one.
  Comm split_by_node() const;
  /// Collective: the ranks that give the same `color`.
  Comm split(int color) const;

  ~Comm();
  Comm(Comm&& other) noexcept
      : comm_(std::exchange(other.comm_, MPI_COMM_NULL)), frees_(other.frees_) {}
  Comm& operator=(Comm&&) = delete;
  Comm(const Comm&) = delete;
  Comm& operator=(const Comm&) = delete;

  MPI_Comm get() const { return comm_; }

  /// For when messages are left that nobody will receive. MPI would reuse a freed communicator's
  /// context, and deliver them to the next one.
  void never_free() const { frees_ = false; }
  bool will_be_freed() const { return frees_; }

 private:
  Comm() = default;

  MPI_Comm comm_ = MPI_COMM_NULL;
  mutable bool frees_ = true;
};

/// A point-to-point request. One that is dropped while active is left to MPI,
/// so its buffer must not be reused.
class Request {
 public:
  Request() = default;
  ~Request();
  Request(Request&& other) noexcept : request_(std::exchange(other.request_, MPI_REQUEST_NULL)) {}
  Request& operator=(Request&& other) noexcept {
    std::swap(request_, other.request_);
    return *this;
  }
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;

  /// For the MPI call that creates or starts the request.
  MPI_Request* handle() { return &request_; }
  /// Whether it is complete, or was never started.
  bool test();
  /// `test` for a receive of bytes that was started. Once it is complete: how many came.
  std::optional<int> test_receive();
  /// Cancels a receive, unless it has been matched.
  void cancel() noexcept;
  /// `test` for a request whose outcome no longer matters. Once it is complete: whether a message
  /// was sent or taken, which a receive that failed has done and one that was cancelled has not.
  std::optional<bool> test_abandoned() noexcept;

 private:
  MPI_Request request_ = MPI_REQUEST_NULL;
};

/// A message that has been matched by a probe, and that must now be received.
class Arrival {
 public:
  static std::optional<Arrival> probe(int source, int tag, MPI_Comm comm);

  int source() const { return source_; }
  /// Blocks, so it is for small messages.
  std::vector<std::byte> receive();
  /// Resizes `bytes`, which must outlive the request.
  Request start_receiving(std::vector<std::byte>& bytes);

 private:
  MPI_Message message_ = MPI_MESSAGE_NULL;
  int source_ = 0;
  int bytes_ = 0;
};

}  // namespace halolink::mpi
