#pragma once

#include "device/device.hpp"
#include "simulated/memory.hpp"
#include "simulated/streams.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace halolink::simulated {

/// The `number`th GPU of an imaginary node. PCI order is the order of the numbers.
device::Identity gpu_number(int number);

/// Makes calls of `device::Device` throw, and the driver's `identify`, `select` and `open`. The
/// `noexcept` ones never do.
struct Fault {
  /// The member's name, such as `open_memory`. Empty stands for any.
  std::string call;
  /// How many such calls succeed first. Polling one stream or event until it is done counts as one
  /// call, so that the number does not depend on timing.
  std::size_t after = 0;
  /// Whether every later one fails too.
  bool lasting = false;
};

/// What the process's GPUs are like.
struct Hardware {
  std::vector<device::Identity> gpus = {gpu_number(0)};
  device::PeerAccess peer_access = device::PeerAccess::native;
  /// Stores into another GPU's memory never arrive, though it can be mapped and read.
  bool loses_peer_stores = false;
  /// Whether ranks that share a GPU run side by side, as under MPS.
  bool side_by_side = true;
  /// See `Streams::share_one_queue`.
  bool one_queue = false;
  Branches branches = Branches::by_seed;
  std::optional<Fault> fault = std::nullopt;
};

/// GPUs made of threads and protected memory. Thread-safe. It must outlive the devices it opens.
class Driver final : public device::Driver {
 public:
  int count() override;
  std::string absence() override;
  device::Identity identify(int ordinal) override;
  device::PeerAccess peer_access(int from, int to) override;
  int current() override;
  void select(int ordinal) override;
  device::PointerInfo inspect(const void* pointer) override;
  bool is_host_allocation(const void* pointer) override;
  std::shared_ptr<device::Device> open(int ordinal) override;

  Hardware hardware() const;
  /// Waits for all streams, changes the hardware, and forgets which contexts were made.
  void configure(const Hardware& hardware);

  /// Changes `Hardware::fault` alone, and waits for nothing.
  void inject(std::optional<Fault> fault);

  /// The ordinals on which a context was asked for.
  std::set<int> contexts() const;
  /// How often the library has called a member of `device::Device`, such as `launch`.
  std::size_t calls(const std::string& call) const;
  /// How often the library has made a stream wait for a peer, in a kernel or otherwise.
  std::size_t peer_waits() const { return peer_waits_; }
  /// How many calls `Hardware::fault` has failed, ever.
  std::size_t faults_struck() const;

  /// For a test that plays the application. These need no `Scope`, and no fault strikes them.
  Memory& memory() { return memory_; }
  Streams& streams() { return streams_; }

 private:
  class Gpu;

  void make_context(int ordinal);
  /// Counts a call, and throws if the fault is due.
  void admit(const char* call, const void* polled = nullptr);
  /// Notes what a poll of a stream or event says, and returns it.
  bool answer(const void* polled, bool done);

  mutable std::mutex mutex_;
  Hardware hardware_;
  std::set<int> contexts_;
  std::map<std::string, std::size_t> calls_;
  std::size_t faults_struck_ = 0;
  bool fault_has_struck_ = false;
  /// The streams and events whose latest poll found work left.
  std::set<const void*> awaited_;
  std::atomic<std::size_t> peer_waits_{0};
  Memory memory_;
  Streams streams_;
};

/// Gives a driver other hardware for a block, and then restores it and the current device.
class ScopedHardware {
 public:
  ScopedHardware(Driver& driver, const Hardware& hardware);
  ~ScopedHardware();
  ScopedHardware(const ScopedHardware&) = delete;
  ScopedHardware& operator=(const ScopedHardware&) = delete;
  ScopedHardware(ScopedHardware&&) = delete;
  ScopedHardware& operator=(ScopedHardware&&) = delete;

 private:
  Driver& driver_;
  Hardware before_;
  int current_before_;
};

/// Makes a new context current on this thread for a block, as `cuCtxCreate` does. Every stream
/// counts as that context's meanwhile.
class ScopedContext {
 public:
  ScopedContext();
  ~ScopedContext();
  ScopedContext(const ScopedContext&) = delete;
  ScopedContext& operator=(const ScopedContext&) = delete;
  ScopedContext(ScopedContext&&) = delete;
  ScopedContext& operator=(ScopedContext&&) = delete;

 private:
  std::uint64_t before_;
};

}  // namespace halolink::simulated
