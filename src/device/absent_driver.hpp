#pragma once

#include "core/error.hpp"
#include "device/device.hpp"

#include <string>
#include <utility>

namespace halolink::device {

/// Stands in where there is no GPU: all memory is the host's.
class AbsentDriver final : public Driver {
 public:
  explicit AbsentDriver(std::string reason) : reason_(std::move(reason)) {}

  int count() override { return 0; }
  std::string absence() override { return reason_; }
  PointerInfo inspect(const void* /*pointer*/) override { return {}; }
  bool is_host_allocation(const void* /*pointer*/) override { return false; }

  Identity identify(int /*ordinal*/) override { refuse(); }
  PeerAccess peer_access(int /*from*/, int /*to*/) override { refuse(); }
  int current() override { refuse(); }
  void select(int /*ordinal*/) override { refuse(); }
  DevicePointer open(int /*ordinal*/) override { refuse(); }

 private:
  [[noreturn]] void refuse() const { fail("there is no GPU: ", reason_, "."); }

  std::string reason_;
};

}  // namespace halolink::device
