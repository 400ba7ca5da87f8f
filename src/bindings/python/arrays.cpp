// Element types, DLPack, and the events that tell when queued work has done with an array.

#include "bindings/python/calls.hpp"
#include "device/resources.hpp"
#include "device/waits.hpp"
#include "halo/plan_states.hpp"
#include "p2p/states.hpp"

#include <nanobind/ndarray.h>

namespace halolink::python {
namespace {

/// An event on a communicator's GPU, which it outlives. Null is always reached.
class Marker {
 public:
  Marker(const CommContext& context, device::SharedEvent event)
      : device_(context.device()), settings_(context.settings()), event_(std::move(event)) {}

  /// Captured work is not queued, so it is not marked.
  void record(Stream stream) const {
    const device::Scope scope(device_.get());
    if (event_ != nullptr && !device_->capture_of(stream)) device_->record(event_.get(), stream);
  }

  bool is_reached() const {
    const device::Scope scope(device_.get());
    return event_ == nullptr || device_->reached(event_.get());
  }

  void wait() const {
    device::synchronize(settings_, [&] { return is_reached(); });
  }

 private:
  DevicePointer device_;
  Settings settings_;
  device::SharedEvent event_;
};

Marker new_marker(const Communicator& comm) {
  const CommContext& context = *detail::context_of(comm);
  return {context, context.device() == nullptr ? nullptr : device::make_event(context.device())};
}

/// The plan records it after each call anyway.
template <class Plan>
Held<Marker> marker_of(Held<Plan>& plan) {
  const halo::Exchanger& exchanger = *detail::Access::state(*plan)->exchanger;
  return Held(Marker(*exchanger.domain().context(), exchanger.plan().end_of_latest_call()));
}

template <class Tensor>
auto members_of(const Tensor& tensor, bool is_readonly) {
  return std::tuple(reinterpret_cast<Address>(tensor.data()), int{tensor.dtype().code},
                    tensor.dtype().bits * tensor.dtype().lanes,
                    std::vector(tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim()),
                    std::vector(tensor.stride_ptr(), tensor.stride_ptr() + tensor.ndim()),
                    is_readonly);
}

auto read_dlpack(nb::handle capsule) {
  nb::ndarray<> writable;
  return nb::try_cast(capsule, writable, /*convert=*/false)
             ? members_of(writable, false)
             : members_of(nb::cast<nb::ndarray<nb::ro>>(capsule, /*convert=*/false), true);
}

}  // namespace

void bind_arrays(nb::module_& module) {
  nb::enum_<Element::Kind>(module, "ElementKind")
      .value("opaque", Element::Kind::opaque)
      .value("signed_integer", Element::Kind::signed_integer)
      .value("unsigned_integer", Element::Kind::unsigned_integer)
      .value("real", Element::Kind::real)
      .value("complex", Element::Kind::complex);
  nb::class_<Element>(module, "Element").def(nb::init<Element::Kind, std::size_t>());
  module.def("read_dlpack", read_dlpack);

  using Self = Held<Marker>&;
  nb::class_<Held<Marker>>(module, "Marker")
      .def_static("on",
                  [](Held<Communicator>& comm) { return held([&] { return new_marker(*comm); }); })
      .def_static("of", marker_of<Halo>)
      .def_static("of", marker_of<Redistribution>)
      .def("record",
           [](Self self, Address stream) { unlocked([&] { self->record(stream_at(stream)); }); })
      .def("is_reached", [](Self self) { return unlocked([&] { return self->is_reached(); }); })
      .def("wait", [](Self self) { unlocked([&] { self->wait(); }); });
}

}  // namespace halolink::python
