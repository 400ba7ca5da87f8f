#include "bindings/python/calls.hpp"

namespace halolink::python {
namespace {

/// Checks the arrays of an exchange against those of an earlier one, in their own library's terms.
/// Doing that in Python would take a third as long as a small exchange.
class Shortcut {
 public:
  /// `peek` gives an array's type, shape, strides, address and base. `handle` is the attribute of
  /// the result of `current_stream` that holds a `cudaStream_t`. `work` is a `QueuedWork`.
  Shortcut(const std::vector<nb::object>& arrays, nb::callable peek, nb::callable current_stream,
           nb::str handle, const nb::object& work)
      : kind_(nb::borrow(arrays.at(0).type())),
        peek_(std::move(peek)),
        current_stream_(std::move(current_stream)),
        handle_(std::move(handle)),
        watch_(work.attr("watch")),
        watched_(nb::cast<nb::set>(work.attr("watched"))) {
    for (const nb::object& array : arrays) {
      const nb::object seen = peek_(array);
      known_.push_back(nb::make_tuple(seen[0], seen[1], seen[2]));  // The base must not be kept.
    }
  }

  /// Returns false, and queues nothing, if the arrays need the whole check.
  bool exchange(Held<Halo>& halo, const nb::tuple& arrays, std::optional<Address> stream) const {
    if (arrays.size() != known_.size()) return false;
    std::vector<void*> pointers(known_.size());
    for (std::size_t i = 0; i < known_.size(); ++i) {
      const nb::handle array = arrays[i];
      if (!array.type().is(kind_)) return false;
      const auto seen = nb::cast<nb::tuple>(peek_(array));
      for (std::size_t part = 0; part < address; ++part) {
        if (!seen[part].is(known_[i][part]) && !seen[part].equal(known_[i][part])) return false;
      }
      const nb::handle owner = seen[base].is_none() ? array : nb::handle(seen[base]);
      if (!watched_.contains(reinterpret_cast<Address>(owner.ptr()))) watch_(array);
      pointers[i] = pointer_at(nb::cast<Address>(seen[address]));
    }
    if (!stream) stream = nb::cast<Address>(current_stream_().attr(handle_));
    PlanCall::run([&] { halo->exchange(pointers, stream_at(*stream)); });
    return true;
  }

 private:
  // Places in the result of `peek`.
  static constexpr std::size_t address = 3;
  static constexpr std::size_t base = 4;

  nb::object kind_;
  nb::callable peek_;
  nb::callable current_stream_;
  nb::str handle_;
  nb::object watch_;
  nb::set watched_;
  std::vector<nb::tuple> known_;
};

}  // namespace

void bind_shortcut(nb::module_& module) {
  nb::class_<Shortcut>(module, "Shortcut")
      .def(nb::init<const std::vector<nb::object>&, nb::callable, nb::callable, nb::str,
                    const nb::object&>())
      .def("exchange", &Shortcut::exchange, nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace halolink::python
