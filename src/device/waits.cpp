#include "device/waits.hpp"

#include "core/progress.hpp"
#include "core/proxy_thread.hpp"
#include "device/resources.hpp"

namespace halolink::device {

void wait_for_stream(Device& device, const Settings& settings, Stream stream) {
  Progress::instance().wait_until(
      settings, [&] { return device.idle(stream); },
      [] { return "the host is waiting for the work on a CUDA stream"; });
}

void synchronize(const Settings& settings, const std::function<bool()>& is_done) {
  std::uint64_t polls = 0;  // It holds off the alarm. Waits for peers have alarms of their own.
  const auto is_idle = [&] {
    ProxyThread::instance().serve_in_its_place();
    return is_done();
  };
  Progress::instance().wait_until(
      settings, is_idle, [] { return ""; },
      [&] {
        Interruption::fail_if_due();
        return ++polls;
      });
}

void copy_and_wait(const DevicePointer& device, const Settings& settings, void* to,
                   const void* from, std::size_t bytes) {
  const OwnedStream stream = make_stream(device);
  const Scope scope(device.get());
  device->copy(to, from, bytes, stream.get());
  wait_for_stream(*device, settings, stream.get());
}

}  // namespace halolink::device
