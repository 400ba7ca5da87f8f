#pragma once

#include "core/access.hpp"

#include <halolink/halolink.hpp>

#include <cstddef>
#include <optional>

namespace halolink::detail {

/// The calls behind the C++ interface's templates, which take the element type as a value.
struct Access::Untyped {
  using Out = Communicator::Message<const void*>;
  using In = Communicator::Message<void*>;

  static void send(const Communicator& comm, const Out& message, Stream stream) {
    comm.post_send(message, stream, /*blocks=*/true).wait();
  }
  static Status recv(const Communicator& comm, const In& message, Stream stream) {
    return comm.post_receive(message, stream, /*blocks=*/true).wait();
  }
  static Request isend(const Communicator& comm, const Out& message, Stream stream) {
    return comm.post_send(message, stream, /*blocks=*/false);
  }
  static Request irecv(const Communicator& comm, const In& message, Stream stream) {
    return comm.post_receive(message, stream, /*blocks=*/false);
  }
  static Status sendrecv(const Communicator& comm, const Out& out, const In& in, Stream stream) {
    return comm.send_and_receive(out, in, stream);
  }
  static std::optional<Status> probe(const Communicator& comm, int source, int tag,
                                     std::size_t element_size, bool block) {
    return comm.find_message(source, tag, element_size, block);
  }
  static void allreduce(const Communicator& comm, const void* in, void* out, std::size_t count,
                        Element element, Op op, Stream stream) {
    comm.reduce(in, out, count, element, op, stream);
  }
  static Layout layout(const Grid& grid, Element element, const Ghosts& ghosts) {
    return grid.dense_layout(element, ghosts);
  }
  static Layout layout(const IndexMap& map, Element element) { return map.dense_layout(element); }
  static Wall wall(Wall::Kind kind, Element element, const void* value) {
    const auto* bytes = static_cast<const std::byte*>(value);
    return make<Wall>(Wall::State{kind, element, {bytes, bytes + element.size}});
  }
};

}  // namespace halolink::detail
