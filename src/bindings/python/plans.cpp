#include "bindings/python/calls.hpp"

namespace halolink::python {
namespace {

using Addresses = std::vector<Address>;

std::vector<void*> pointers_at(const Addresses& addresses) {
  std::vector<void*> pointers(addresses.size());
  std::transform(addresses.begin(), addresses.end(), pointers.begin(), pointer_at);
  return pointers;
}

template <class Domain>
Held<Halo> make_halo(Held<Domain>& domain, const std::vector<Held<Layout>*>& fields, Memory memory,
                     std::optional<bool> tune) {
  std::vector<Layout> layouts;
  layouts.reserve(fields.size());
  for (Held<Layout>* field : fields) layouts.push_back(**field);
  return held([&] { return Halo(*domain, layouts, {memory, tune}); });
}

/// With the queries that both kinds of plan have.
template <class Plan>
nb::class_<Held<Plan>> bind_plan(nb::module_& module, const char* name) {
  using Self = Held<Plan>&;
  return nb::class_<Held<Plan>>(module, name)
      .def("capturable", [](Self self) { return unlocked([&] { return self->capturable(); }); })
      .def("peers",
           [](Self self) {
             std::vector<std::tuple<int, std::string, std::size_t, std::size_t>> peers;
             for (const HaloPeer& peer : unlocked([&] { return self->peers(); })) {
               peers.emplace_back(peer.rank, to_string(peer.route), peer.send_bytes,
                                  peer.receive_bytes);
             }
             return peers;
           })
      .def("memory_use", [](Self self) {
        const MemoryUse use = unlocked([&] { return self->memory_use(); });
        return std::pair(use.device, use.host);
      });
}

void bind_halo(nb::module_& module) {
  using Self = Held<Halo>&;
  const auto create = [](auto& type, auto make) {
    type.def_static("create", make, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  };
  auto halo = bind_plan<Halo>(module, "Halo");
  create(halo, make_halo<Grid>);
  create(halo, make_halo<IndexMap>);
  halo.def("exchange",
           [](Self self, const Addresses& arrays, Address stream) {
             PlanCall::run([&] { self->exchange(pointers_at(arrays), stream_at(stream)); });
           })
      .def("start",
           [](Self self, const Addresses& arrays, Address stream) {
             PlanCall::run([&] { self->start(pointers_at(arrays), stream_at(stream)); });
           })
      .def("finish", [](Self self) { PlanCall::run([&] { self->finish(); }); })
      .def("accumulate",
           [](Self self, const Addresses& arrays, Op op, Address stream) {
             PlanCall::run([&] { self->accumulate(pointers_at(arrays), op, stream_at(stream)); });
           })
      .def("attach",
           [](Self self, const Addresses& arrays) {
             PlanCall::run([&] { self->attach(pointers_at(arrays)); });
           })
      .def("detach",
           [](Self self, const Addresses& arrays) {
             PlanCall::run([&] { self->detach(pointers_at(arrays)); });
           })
      .def(
          "subset",
          [](Self self, const std::vector<std::int64_t>& fields, const Ghosts* depth) {
            Halo part;
            PlanCall::run([&] {
              part = depth == nullptr ? self->subset(fields) : self->subset(fields, *depth);
            });
            return Held(std::move(part));
          },
          nb::arg(), nb::arg().none())
      .def("self_check", [](Self self) { PlanCall::run([&] { self->self_check(); }); })
      .def("describe", [](Self self) { return unlocked([&] { return self->describe(); }); });
}

}  // namespace

void bind_plans(nb::module_& module) {
  bind_halo(module);
  bind_plan<Redistribution>(module, "Redistribution")
      .def_static(
          "create",
          [](Held<Grid>& from, Held<Layout>& source, Held<Grid>& to, Held<Layout>& target,
             Memory memory) {
            return held([&] { return Redistribution(*from, *source, *to, *target, memory); });
          })
      .def("copy", [](Held<Redistribution>& self, const Addresses& source, const Addresses& target,
                      Address stream) {
        PlanCall::run(
            [&] { self->copy(pointers_at(source), pointers_at(target), stream_at(stream)); });
      });
}

}  // namespace halolink::python
