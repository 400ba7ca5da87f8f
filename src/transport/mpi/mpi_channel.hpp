#pragma once

#include "core/numbers.hpp"
#include "transport/mpi/mpi_schedule.hpp"

namespace halolink::transport {

/// MPI counts in `int`.
constexpr std::size_t most_device_chunk_bytes = gibibyte;
/// MPI does not say how far a message has come, so only chunks tell a slow transfer from a stuck
/// one.
constexpr std::size_t most_host_chunk_bytes = 8 * mebibyte;

/// Each link has private buffers, and a tag for each direction.
class MpiChannel final : public Channel {
 public:
  using Channel::Channel;

  void allocate() override;
  void connect(Link& link, const LinkAddress& peer) override;
  bool may_use_array(const Message& message) const override;
  void allocate_for_proxy() override;
  std::shared_ptr<Schedule> make_schedule(const std::vector<PeerMessages>& messages,
                                          Runner runner) override;
  std::shared_ptr<Drain> close(const std::shared_ptr<CallSequence>& sequence,
                               const std::shared_ptr<Schedule>& unfinished,
                               bool has_failed) override;

 private:
  void take_buffers(Link& link);
  void take_tag(Connection& connection);
  /// Whether that rank may use host memory on this route, where a plain call uses device memory.
  bool may_be_proxy(int rank) const;
  bool has_trailing_header(const Message& message) const;

  std::shared_ptr<Connections> connections_ = std::make_shared<Connections>();
};

}  // namespace halolink::transport
