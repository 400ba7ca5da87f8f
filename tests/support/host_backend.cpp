#include "support/backend.hpp"

#include <cstring>
#include <stdexcept>
#include <thread>

namespace halolink::test {
namespace {

class HostBackend final : public Backend {
 public:
  std::vector<MemoryKind> memory_kinds() const override { return {MemoryKind::pageable}; }

  std::shared_ptr<std::byte> allocate(MemoryKind /*kind*/, std::size_t /*bytes*/) override {
    throw std::logic_error("the host backend has only pageable memory; tag the test [device]");
  }
  SharedStream make_stream(StreamKind /*kind*/) override { return nullptr; }

  void hold(Stream /*stream*/, const std::uint32_t* /*release*/,
            std::chrono::nanoseconds limit) override {
    std::this_thread::sleep_for(limit);
  }
  void fill(void* data, std::size_t bytes, Pattern pattern, Stream /*stream*/) override {
    fill_on_host(data, bytes, pattern);
  }
  void copy(void* to, const void* from, std::size_t bytes, Stream /*stream*/) override {
    std::memcpy(to, from, bytes);
  }
  std::size_t mismatches(const void* data, std::size_t bytes, Pattern pattern,
                         Stream /*stream*/) override {
    return mismatches_on_host(data, bytes, pattern);
  }
  bool idle(Stream /*stream*/) override { return true; }
  void synchronize(Stream /*stream*/) override {}

  std::shared_ptr<void> make_context_current() override { return nullptr; }
  Graphs& graphs() override {
    throw std::logic_error("the host backend has no graphs; tag the test [device]");
  }
};

}  // namespace

std::unique_ptr<Backend> make_host_backend() { return std::make_unique<HostBackend>(); }

}  // namespace halolink::test
