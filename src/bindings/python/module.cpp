// The module `halolink._core`, which takes addresses and numbers. `_core.pyi` lists its calls.

#include "bindings/python/calls.hpp"
#include "core/alarm.hpp"
#include "core/mpi.hpp"
#include "core/settings.hpp"

#include <nanobind/stl/map.h>

#include <array>

namespace halolink::python {
namespace {

void bind_enumerations(nb::module_& module) {
  nb::enum_<Op>(module, "Op").value("sum", Op::sum).value("min", Op::min).value("max", Op::max);
  nb::enum_<Side>(module, "Side")
      .value("low", Side::low)
      .value("high", Side::high)
      .value("both", Side::both);
  nb::enum_<Memory>(module, "Memory")
      .value("auto", Memory::automatic)
      .value("device", Memory::device)
      .value("host", Memory::host);
  nb::enum_<Traffic>(module, "Traffic")
      .value("send", Traffic::send)
      .value("halo", Traffic::halo)
      .value("host", Traffic::host);
  nb::enum_<SharedPlanes>(module, "SharedPlanes")
      .value("leave", SharedPlanes::leave)
      .value("from_upper", SharedPlanes::from_upper)
      .value("from_lower", SharedPlanes::from_lower)
      .value("sum", SharedPlanes::sum);
  nb::enum_<Wall::Kind>(module, "WallKind")
      .value("mirror", Wall::Kind::mirror)
      .value("odd", Wall::Kind::odd)
      .value("edge", Wall::Kind::edge)
      .value("constant", Wall::Kind::constant);
}

std::string mpi_version() {
  // Room for any MPI's text, since another than that of the header may answer.
  std::array<char, 16384> text{};
  int length = 0;
  CHECK_MPI(MPI_Get_library_version(text.data(), &length));
  return text.data();
}

nb::dict place(MPI_Fint comm, const std::map<std::string, std::string>& options) {
  mpi::require_running("select_device");
  const Placement placement =
      unlocked([&] { return select_device(MPI_Comm_f2c(comm), options_from_text(options)); });
  nb::dict members;
  members["host"] = placement.host;
  members["local_rank"] = placement.local_rank;
  members["local_size"] = placement.local_size;
  members["cpus"] = placement.cpus;
  members["device"] = placement.device;
  members["device_name"] = placement.device_name;
  members["uuid"] = placement.uuid;
  members["pci"] = placement.pci;
  members["numa_node"] = placement.numa_node;
  members["network_device"] = placement.network_device;
  members["ranks_on_device"] = placement.ranks_on_device;
  members["reason"] = placement.reason;
  return members;
}

}  // namespace
}  // namespace halolink::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace halolink;
  using namespace halolink::python;
  // MPI holds the communicators that are attached to its own until after the interpreter has ended.
  nb::set_leak_warnings(false);
  main_thread = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  nb::module_::import_("mpi4py.MPI");  // Its own function finalizes MPI, and so must run later.
  Py_AtExit(WithoutGil::await_daemon_threads);
  const nb::exception<Error> error(module, "Error", PyExc_RuntimeError);
  error.attr("__module__") = "halolink";
  error.attr("__doc__") =
      "What halolink raises. Its text names the rank, the value and the remedy.";
  module.attr("version") = HALOLINK_VERSION;
#ifdef OPEN_MPI
  module.attr("built_for_open_mpi") = true;
#else
  module.attr("built_for_open_mpi") = false;
#endif
  module.def("mpi_version", mpi_version);
  module.def("mpi_is_running", mpi::running);
  module.def("message_prefix", message_prefix);
  module.def("end_job", end_job);
  module.def("select_device", place);
  module.def("memory_use", [] {
    const MemoryUse use = unlocked(memory_use);
    return std::pair(use.device, use.host);
  });
  bind_enumerations(module);
  bind_arrays(module);
  bind_communicator(module);
  bind_domains(module);
  bind_plans(module);
  bind_shortcut(module);
}
