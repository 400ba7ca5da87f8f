#pragma once

#include <halolink/export.h>
#include <halolink/element.hpp>
#include <halolink/op.hpp>
#include <halolink/options.hpp>
#include <halolink/request.hpp>
#include <halolink/route.hpp>
#include <halolink/stream.hpp>

#include <mpi.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>

namespace halolink {

namespace detail {
struct CommunicatorState;
}

/// The ranks of an MPI communicator, with a route to each. Copies refer to the same object.
///
/// Send and receive follow MPI's matching rules, and never match the application's own MPI calls.
/// Arrays may be in any memory, and the two ends may differ. An array is touched only after the
/// work already queued on `stream`. Tags are any `int` from 0 up.
class HALOLINK_API Communicator {
 public:
  /// Collective. Uses the calling thread's current GPU, if any, and chooses a route to each rank.
  explicit Communicator(MPI_Comm comm, const Options& options = {});

  /// This process's rank in the MPI communicator that it was built on. Local.
  int rank() const;
  /// The number of ranks. Local.
  int size() const;
  /// The CUDA ordinal of this rank's GPU. Empty if the communicator serves host arrays only.
  std::optional<int> device() const;
  /// Whether this rank hands device pointers to MPI, and why.
  CudaAwareness cuda_awareness() const;
  /// The route to `peer`, and why each better route was not taken. Local.
  RouteChoice route(int peer, Traffic traffic = Traffic::send) const;

  /// Returns when `data` may be reused. It may block until the message is matched.
  template <class T>
  void send(const T* data, std::size_t count, int dest, int tag, Stream stream = nullptr) const {
    post_send({data, count, element_of<T>(), dest, tag}, stream, /*blocks=*/true).wait();
  }

  /// Returns when work on any stream sees the data. Accepts `MPI_ANY_SOURCE`, `MPI_ANY_TAG` and
  /// `MPI_PROC_NULL`. If the message is longer than `capacity` or has a different number type, it
  /// is discarded, `data` is not written, and the call throws. Bytes, characters and structs at
  /// either end match any type, and `std::complex<T>` matches `T`.
  template <class T>
  Status recv(T* data, std::size_t capacity, int source, int tag, Stream stream = nullptr) const {
    return post_receive({data, capacity, element_of<T>(), source, tag}, stream, /*blocks=*/true)
        .wait();
  }

  /// Begins a `send`. Messages are matched in the order of the calls, even if `stream` is busy.
  /// Without `MPI_THREAD_MULTIPLE`, a send over MPI waits for `stream` before this returns.
  template <class T>
  [[nodiscard]] Request isend(const T* data, std::size_t count, int dest, int tag,
                              Stream stream = nullptr) const {
    return post_send({data, count, element_of<T>(), dest, tag}, stream, /*blocks=*/false);
  }

  /// Begins a `recv`.
  template <class T>
  [[nodiscard]] Request irecv(T* data, std::size_t capacity, int source, int tag,
                              Stream stream = nullptr) const {
    return post_receive({data, capacity, element_of<T>(), source, tag}, stream, /*blocks=*/false);
  }

  /// Sends and receives at once, as `MPI_Sendrecv` does. The arrays must not overlap.
  template <class T, class U>
  Status sendrecv(const T* send_data, std::size_t count, int dest, int send_tag, U* recv_data,
                  std::size_t capacity, int source, int recv_tag, Stream stream = nullptr) const {
    return send_and_receive({send_data, count, element_of<T>(), dest, send_tag},
                            {recv_data, capacity, element_of<U>(), source, recv_tag}, stream);
  }

  /// Waits for a matching message and describes it, in elements of `T`, without receiving it.
  /// It does not check the message's type. The receive does that.
  template <class T = std::byte>
  Status probe(int source, int tag) const {
    return *find_message(source, tag, element_of<T>().size, true);
  }

  /// Like `probe`, but returns an empty result if no matching message has arrived.
  template <class T = std::byte>
  std::optional<Status> iprobe(int source, int tag) const {
    return find_message(source, tag, element_of<T>().size, false);
  }

  /// Collective, and ordered with the calls of plans. Sets `out[i]` to `in[i]` of all ranks,
  /// combined by `op`. The arrays may be in any memory, and may be the same. With `out` on the
  /// device, later work on `stream` sees the result. With `out` on the host, it returns when done.
  /// Every rank gets the same bits, as does every run with the same ranks on the same nodes.
  template <class T>
  void allreduce(const T* in, T* out, std::size_t count, Op op = Op::sum,
                 Stream stream = nullptr) const {
    reduce(in, out, count, Element::of<T>(), op, stream);
  }
  /// Whether this rank can capture `allreduce` of device arrays in a CUDA graph. Local.
  bool allreduce_is_capturable() const;

  /// Waits for the work on `stream`, as `cudaStreamSynchronize` does. Meanwhile it advances MPI's
  /// requests and halolink's, and on a rank without a spare core it runs the transfers of graphs.
  /// Local. Without a GPU it takes no stream, and returns at once.
  void synchronize(Stream stream = nullptr) const;

  /// `send` for untyped memory.
  void send_bytes(const void* data, std::size_t bytes, int dest, int tag,
                  Stream stream = nullptr) const {
    send(static_cast<const std::byte*>(data), bytes, dest, tag, stream);
  }
  /// `recv` for untyped memory.
  Status recv_bytes(void* data, std::size_t capacity, int source, int tag,
                    Stream stream = nullptr) const {
    return recv(static_cast<std::byte*>(data), capacity, source, tag, stream);
  }
  /// `isend` for untyped memory.
  [[nodiscard]] Request isend_bytes(const void* data, std::size_t bytes, int dest, int tag,
                                    Stream stream = nullptr) const {
    return isend(static_cast<const std::byte*>(data), bytes, dest, tag, stream);
  }
  /// `irecv` for untyped memory.
  [[nodiscard]] Request irecv_bytes(void* data, std::size_t capacity, int source, int tag,
                                    Stream stream = nullptr) const {
    return irecv(static_cast<std::byte*>(data), capacity, source, tag, stream);
  }

 private:
  friend struct detail::Access;

  template <class Pointer>
  struct Message {
    Pointer data;
    std::size_t count;
    Element element;
    int peer;
    int tag;
  };

  /// Treats wide characters as opaque, so that they match any type as `char` does.
  template <class T>
  static constexpr Element element_of() {
    static_assert(std::is_trivially_copyable_v<T>, "halolink moves elements as bytes");
    constexpr bool is_character =
        std::is_same_v<T, wchar_t> || std::is_same_v<T, char16_t> || std::is_same_v<T, char32_t>;
    return is_character ? Element{Element::Kind::opaque, sizeof(T)} : Element::of<T>();
  }

  /// `blocks` promises that the caller waits for the request at once.
  Request post_send(const Message<const void*>& message, Stream stream, bool blocks) const;
  Request post_receive(const Message<void*>& message, Stream stream, bool blocks) const;
  Status send_and_receive(const Message<const void*>& out, const Message<void*>& in,
                          Stream stream) const;
  std::optional<Status> find_message(int source, int tag, std::size_t element_size,
                                     bool block) const;
  void reduce(const void* in, void* out, std::size_t count, Element element, Op op,
              Stream stream) const;

  std::shared_ptr<detail::CommunicatorState> state_;
};

}  // namespace halolink
