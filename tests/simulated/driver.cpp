#include "simulated/driver.hpp"

#include "core/error.hpp"
#include "simulated/kernel_signals.hpp"
#include "simulated/work.hpp"

#include <iomanip>
#include <utility>

namespace halolink::simulated {
namespace {

/// Changed by `select`. A `Scope` overrides it.
thread_local int selected_ordinal = 0;
/// The device of the thread's innermost `Scope`.
thread_local device::Device* entered = nullptr;
/// Changed by `ScopedContext`. 0 is the primary one.
thread_local std::uint64_t current_context = 0;

}  // namespace

/// A release that is misused throws through `noexcept`, which ends the process with the reason.
class Driver::Gpu final : public device::Device {
 public:
  Gpu(Driver& driver, int ordinal)
      : driver_(driver), memory_(driver.memory_), streams_(driver.streams_), ordinal_(ordinal) {}

  ThreadState enter() override { return {std::exchange(entered, this), 0}; }
  void leave(const ThreadState& before) noexcept override {
    entered = static_cast<device::Device*>(before.context);
  }

  void require_own_stream(const char* caller, Stream /*stream*/) override {
    if (current_context != context_) fail(caller, ": the stream belongs to another CUDA context");
  }

  int ordinal() const override { return ordinal_; }
  std::uint64_t context_id() const override { return context_ << 32U | ordinal_; }
  bool shares_without_slicing() const override { return driver_.hardware().side_by_side; }

  void* allocate(std::size_t bytes) override {
    admit("allocate");
    return memory_.allocate(bytes, device::MemoryKind::device, ordinal_);
  }
  void free(void* memory) noexcept override {
    streams_.synchronize_all();
    memory_.free(memory);
  }

  void* pin(void* memory, std::size_t bytes) override {
    admit("pin");
    memory_.pin(memory, bytes);
    return memory;
  }
  void unpin(void* memory) noexcept override {
    streams_.synchronize_all();
    memory_.unpin(memory);
  }

  device::IpcHandle export_memory(void* memory) override {
    admit("export_memory");
    return memory_.export_memory(memory);
  }
  void* open_memory(const device::IpcHandle& handle) override {
    admit("open_memory");
    const Hardware hardware = driver_.hardware();
    const bool is_remote = Memory::ordinal_of(handle) != ordinal_;
    if (is_remote && hardware.peer_access == device::PeerAccess::absent) {
      fail("simulated device: open_memory: peer access is not supported between these GPUs");
    }
    return memory_.open(handle, ordinal_, is_remote && hardware.loses_peer_stores);
  }
  void close_memory(void* memory) noexcept override {
    streams_.synchronize_all();
    memory_.close(memory);
  }

  Stream create_stream() override {
    admit("create_stream");
    return streams_.create();
  }
  void destroy_stream(Stream stream) noexcept override { streams_.destroy(stream); }
  std::uint64_t stream_id(Stream stream) override {
    admit("stream_id");
    return streams_.id(stream);
  }
  bool idle(Stream stream) override {
    const void* polled = stream == nullptr ? static_cast<const void*>(&streams_) : stream;
    try {
      admit("idle", polled);
    } catch (const Error&) {
      // CUDA fails a query only once the stream's work is dead, so none of it may land later. Work
      // that waits for a peer touches nothing meanwhile.
      poll_until([&] { return streams_.idle(stream); }, std::chrono::milliseconds(500));
      throw;
    }
    return driver_.answer(polled, streams_.idle(stream));
  }
  device::Capture capture_of(Stream stream) override {
    admit("capture_of");
    return streams_.capture_of(stream);
  }
  std::weak_ptr<void> graph_lifetime(Stream stream) override {
    admit("graph_lifetime");
    return streams_.graph_lifetime(stream);
  }
  device::GraphKind graph_kind(Stream stream) override {
    admit("graph_kind");
    return streams_.takes_event_nodes(stream) ? device::GraphKind::top_level
                                              : device::GraphKind::body;
  }
  void wait_at_launch(Stream stream, device::Event event) override {
    admit("wait_at_launch");
    require_top_level(streams_.add_event_wait_node(stream, event));
  }
  device::GraphNode record_at_launch(device::Event event, Stream stream,
                                     device::GraphNode /*node*/) override {
    admit("record_at_launch");
    require_top_level(streams_.add_event_record_node(stream, event));
    return nullptr;
  }
  std::size_t free_bytes() override {
    admit("free_bytes");
    constexpr std::size_t capacity = std::size_t{1} << 30;
    return capacity - std::min(capacity, memory_.usage().device.live);
  }

  device::Event create_event() override {
    admit("create_event");
    return streams_.create_event();
  }
  void destroy_event(device::Event event) noexcept override { streams_.destroy_event(event); }
  void record(device::Event event, Stream stream) override {
    admit("record");
    streams_.record(event, stream);
  }
  bool reached(device::Event event) override {
    admit("reached", event);
    return driver_.answer(event, streams_.reached(event));
  }
  void wait(Stream stream, device::Event event) override {
    admit("wait");
    streams_.wait(stream, event);
  }

  void copy(void* to, const void* from, std::size_t bytes, Stream stream) override {
    admit("copy");
    enqueue_copy(memory_, streams_, to, from, bytes, stream);
  }
  void copy_with_flags(const device::FlaggedCopy& copy, Stream stream) override {
    admit("copy");
    enqueue_flagged_copy(memory_, streams_, copy, stream);
  }
  void launch(const device::Kernel& kernel, Stream stream) override {
    admit("launch");
    if (kernel.wait) ++driver_.peer_waits_;
    enqueue_kernel(memory_, streams_, kernel, stream);
  }
  void reduce(const device::Reduction& reduction, Stream stream) override {
    admit("launch");
    if (reduction.send && reduction.receive) ++driver_.peer_waits_;
    enqueue_reduction(memory_, streams_, reduction, stream);
  }
  void run_headers(const device::HeaderKernel& kernel, Stream stream) override {
    admit("launch");
    enqueue_headers(memory_, streams_, kernel, stream);
  }
  void wait_for_words(const std::vector<std::uint64_t*>& words, Stream stream) override {
    admit("wait_for_words");
    ++driver_.peer_waits_;
    enqueue_wait_for_words(memory_, streams_, words, stream);
  }

 private:
  static void require_top_level(bool has_added_node) {
    if (!has_added_node) fail("simulated device: the body of a loop may hold no event node");
  }

  void admit(const char* call, const void* polled = nullptr) {
    if (entered == nullptr || entered->ordinal() != ordinal_) {
      fail("simulated device: ", call, " was called outside a Scope of GPU ", ordinal_);
    }
    driver_.admit(call, polled);
  }

  Driver& driver_;
  Memory& memory_;
  Streams& streams_;
  int ordinal_;
  std::uint64_t context_ = current_context;
};

device::Identity gpu_number(int number) {
  return {"Simulated GPU",
          concat("GPU-5171a7ed-0000-0000-0000-", std::setw(12), std::setfill('0'), number),
          concat("0000:", std::hex, 0x10 + number, ":00.0")};
}

int Driver::count() { return static_cast<int>(hardware().gpus.size()); }

std::string Driver::absence() { return "the simulated node has no GPU"; }

device::Identity Driver::identify(int ordinal) {
  admit("identify");
  if (ordinal < 0 || ordinal >= count()) fail("simulated device: there is no GPU ", ordinal);
  return hardware().gpus[ordinal];
}

device::PeerAccess Driver::peer_access(int from, int to) {
  admit("peer_access");
  if (from == to) fail("simulated device: a GPU is not its own peer");
  return hardware().peer_access;
}

int Driver::current() { return entered == nullptr ? selected_ordinal : entered->ordinal(); }

void Driver::select(int ordinal) {
  admit("select");
  make_context(ordinal);
  selected_ordinal = ordinal;
}

device::PointerInfo Driver::inspect(const void* pointer) { return memory_.inspect(pointer); }

bool Driver::is_host_allocation(const void* pointer) { return memory_.is_host_allocation(pointer); }

std::shared_ptr<device::Device> Driver::open(int ordinal) {
  admit("open");
  make_context(ordinal);
  return std::make_shared<Gpu>(*this, ordinal);
}

Hardware Driver::hardware() const {
  const std::lock_guard lock(mutex_);
  return hardware_;
}

void Driver::configure(const Hardware& hardware) {
  streams_.share_one_queue(hardware.one_queue);
  streams_.run_branches(hardware.branches);
  const std::lock_guard lock(mutex_);
  hardware_ = hardware;
  fault_has_struck_ = false;
  contexts_.clear();
}

void Driver::inject(std::optional<Fault> fault) {
  const std::lock_guard lock(mutex_);
  hardware_.fault = std::move(fault);
  fault_has_struck_ = false;
  awaited_.clear();
}

std::set<int> Driver::contexts() const {
  const std::lock_guard lock(mutex_);
  return contexts_;
}

std::size_t Driver::calls(const std::string& call) const {
  const std::lock_guard lock(mutex_);
  const auto found = calls_.find(call);
  return found == calls_.end() ? 0 : found->second;
}

std::size_t Driver::faults_struck() const {
  const std::lock_guard lock(mutex_);
  return faults_struck_;
}

void Driver::make_context(int ordinal) {
  if (ordinal < 0 || ordinal >= count()) fail("simulated device: there is no GPU ", ordinal);
  const std::lock_guard lock(mutex_);
  contexts_.insert(ordinal);
}

void Driver::admit(const char* call, const void* polled) {
  const std::lock_guard lock(mutex_);
  ++calls_[call];
  std::optional<Fault>& fault = hardware_.fault;
  if (!fault || !(fault->call.empty() || fault->call == call)) return;
  if (polled != nullptr && awaited_.count(polled) != 0 && !fault_has_struck_) return;
  if (fault->after > 0) {
    --fault->after;
    return;
  }
  if (!fault->lasting) fault.reset();
  ++faults_struck_;
  fault_has_struck_ = true;
  fail("simulated device: injected failure of ", call);
}

bool Driver::answer(const void* polled, bool done) {
  const std::lock_guard lock(mutex_);
  if (done) {
    awaited_.erase(polled);
  } else if (hardware_.fault) {
    awaited_.insert(polled);
  }
  return done;
}

ScopedHardware::ScopedHardware(Driver& driver, const Hardware& hardware)
    : driver_(driver), before_(driver.hardware()), current_before_(selected_ordinal) {
  driver.configure(hardware);
  if (selected_ordinal >= driver.count()) selected_ordinal = 0;
}

ScopedHardware::~ScopedHardware() {
  driver_.configure(before_);
  selected_ordinal = current_before_;
}

ScopedContext::ScopedContext() : before_(current_context) {
  static std::atomic<std::uint64_t> contexts{0};
  current_context = ++contexts;
}

ScopedContext::~ScopedContext() { current_context = before_; }

}  // namespace halolink::simulated
