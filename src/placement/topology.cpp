#include "placement/topology.hpp"

#include "core/error.hpp"

#include <hwloc.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cfenv>
#include <iomanip>
#include <map>
#include <memory>
#include <new>
#include <system_error>
#include <tuple>

namespace halolink::placement {
namespace {

using Hwloc = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

/// A topology that is ready to load. It includes I/O devices, and also the CPUs that a cgroup
/// withholds, since a GPU near those would otherwise have no locality.
Hwloc prepare_hwloc() {
  hwloc_topology_t handle = nullptr;
  if (hwloc_topology_init(&handle) != 0) throw std::bad_alloc();
  Hwloc hwloc(handle, hwloc_topology_destroy);
  hwloc_topology_set_io_types_filter(handle, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
#if HWLOC_API_VERSION >= 0x00020100
  hwloc_topology_set_flags(handle, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
#else
  hwloc_topology_set_flags(handle, HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM);
#endif
  return hwloc;
}

/// libxml2 divides by zero as it starts, which kills a program that traps floating-point errors.
bool load_without_traps(hwloc_topology_t hwloc, const char* xml_path = nullptr) {
  std::fenv_t environment;
  std::feholdexcept(&environment);
  const bool is_loaded = (xml_path == nullptr || hwloc_topology_set_xml(hwloc, xml_path) == 0) &&
                         hwloc_topology_load(hwloc) == 0;
  std::fesetenv(&environment);
  return is_loaded;
}

/// `x86` moves the thread from CPU to CPU, and the others open GPUs or displays.
void disable_intrusive_components([[maybe_unused]] hwloc_topology_t hwloc) {
#if HWLOC_API_VERSION >= 0x00020100
  for (const char* component : {"x86", "cuda", "nvml", "opencl", "gl", "rsmi", "levelzero"}) {
    // This fails for a component that is not installed, which does no harm.
    hwloc_topology_set_components(hwloc, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, component);
  }
#endif
}

std::vector<hwloc_obj_t> objects_of(hwloc_topology_t hwloc, hwloc_obj_type_t type) {
  std::vector<hwloc_obj_t> objects;
  hwloc_obj_t object = nullptr;
  while ((object = hwloc_get_next_obj_by_type(hwloc, type, object)) != nullptr) {
    objects.push_back(object);
  }
  return objects;
}

/// The class leaves out NVSwitches, and the vendor leaves out management VGA chips.
bool is_nvidia_gpu(hwloc_obj_t device) {
  constexpr unsigned nvidia = 0x10de;
  constexpr unsigned display_controller = 0x03;
  return device->attr->pcidev.vendor_id == nvidia &&
         device->attr->pcidev.class_id >> 8 == display_controller;
}

std::string address_of(hwloc_obj_t device) {
  const auto& pci =
      device->type == HWLOC_OBJ_BRIDGE ? device->attr->bridge.upstream.pci : device->attr->pcidev;
  return concat(std::hex, std::setfill('0'), std::setw(4), pci.domain, ':', std::setw(2), +pci.bus,
                ':', std::setw(2), +pci.dev, '.', +pci.func);
}

/// Null if the CPUs span several nodes. Where HBM or CXL memory also claims them, the node with
/// the fewest CPUs, and then the first, is the ordinary memory.
hwloc_obj_t numa_node_of(hwloc_topology_t hwloc, hwloc_const_cpuset_t cpus) {
  hwloc_obj_t best = nullptr;
  for (hwloc_obj_t node : objects_of(hwloc, HWLOC_OBJ_NUMANODE)) {
    if (hwloc_bitmap_intersects(node->cpuset, cpus) == 0) continue;
    if (best == nullptr || hwloc_bitmap_weight(node->cpuset) < hwloc_bitmap_weight(best->cpuset)) {
      best = node;
    }
  }
  return best != nullptr && hwloc_bitmap_isincluded(cpus, best->cpuset) != 0 ? best : nullptr;
}

/// The device itself, if it hangs straight from a host bridge.
hwloc_obj_t root_port_of(hwloc_obj_t device) {
  while (device->parent->type == HWLOC_OBJ_BRIDGE &&
         device->parent->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_PCI) {
    device = device->parent;
  }
  return device;
}

GpuLocality locate(hwloc_topology_t hwloc, hwloc_obj_t gpu) {
  hwloc_const_cpuset_t cpus = hwloc_get_non_io_ancestor_obj(hwloc, gpu)->cpuset;
  GpuLocality locality;
  locality.pci = address_of(gpu);
  locality.root_port = address_of(root_port_of(gpu));
  if (hwloc_obj_t node = numa_node_of(hwloc, cpus)) {
    locality.numa_node = static_cast<int>(node->os_index);
    cpus = node->cpuset;
  }
  locality.cpus = locality.package_cpus = CpuSet::copy_of(cpus);
  for (hwloc_obj_t package : objects_of(hwloc, HWLOC_OBJ_PACKAGE)) {
    if (!locality.cpus.empty() && hwloc_bitmap_isincluded(cpus, package->cpuset) != 0) {
      locality.package_cpus = CpuSet::copy_of(package->cpuset);
    }
  }
  return locality;
}

/// The number of levels from `from` up to its lowest common ancestor with `to`.
int levels_to(hwloc_obj_t from, hwloc_obj_t to) {
  int levels = 0;
  for (; from != nullptr; from = from->parent, ++levels) {
    for (hwloc_obj_t above = to; above != nullptr; above = above->parent) {
      if (above == from) return levels;
    }
  }
  return levels;
}

/// An RDMA device's first active port; 1 if no state is recorded; empty if all are down.
std::optional<int> usable_port(hwloc_obj_t adapter) {
  constexpr std::string_view active = "4";
  for (int port = 1;; ++port) {
    const char* state = hwloc_obj_get_info_by_name(adapter, concat("Port", port, "State").c_str());
    if (state == nullptr) return port == 1 ? std::optional(1) : std::nullopt;
    if (state == active) return port;
  }
}

bool are_on_one_card(hwloc_obj_t adapter, hwloc_obj_t other) {
  const auto card_of = [](hwloc_obj_t device) {
    if (device->parent->type != HWLOC_OBJ_PCI_DEVICE) return std::string(device->name);
    const std::string address = address_of(device->parent);
    return address.substr(0, address.find('.'));
  };
  return card_of(adapter) == card_of(other);
}

/// Assigns network devices to GPUs, round-robin among those that are equally near.
class Adapters {
 public:
  explicit Adapters(hwloc_topology_t hwloc) {
    for (hwloc_obj_t device : objects_of(hwloc, HWLOC_OBJ_OS_DEVICE)) {
      if (device->name == nullptr) continue;
      const hwloc_obj_osdev_type_t type = device->attr->osdev.type;
      if (type == HWLOC_OBJ_OSDEV_NETWORK) adapters_.push_back({device, {}});
      if (type != HWLOC_OBJ_OSDEV_OPENFABRICS) continue;
      const std::optional<int> port = usable_port(device);
      (port ? adapters_ : down_).push_back({device, port});
    }
  }

  void assign_nearest(hwloc_obj_t gpu, GpuLocality& locality) {
    const auto order = [&](const Adapter& adapter) {
      return std::tuple(!adapter.rdma_port, levels_to(gpu, adapter.device), adapter.users);
    };
    const auto best = std::min_element(
        adapters_.begin(), adapters_.end(),
        [&](const Adapter& one, const Adapter& other) { return order(one) < order(other); });
    if (best == adapters_.end()) return;
    ++best->users;
    locality.network_device = best->device->name;
    locality.rdma_port = best->rdma_port;
    for (const Adapter& down : down_) {
      // The second port of a card is often left without a cable.
      if (levels_to(gpu, down.device) <= levels_to(gpu, best->device) &&
          !are_on_one_card(down.device, best->device)) {
        locality.adapter_down = down.device->name;
      }
    }
  }

 private:
  struct Adapter {
    hwloc_obj_t device;
    std::optional<int> rdma_port;
    int users = 0;
  };
  std::vector<Adapter> adapters_;
  std::vector<Adapter> down_;
};

Topology summarize(hwloc_topology_t hwloc) {
  Topology topology;
  topology.cpus = CpuSet::copy_of(hwloc_topology_get_topology_cpuset(hwloc));
  topology.allowed_cpus = CpuSet::copy_of(hwloc_topology_get_allowed_cpuset(hwloc));
  std::vector<hwloc_obj_t> cores = objects_of(hwloc, HWLOC_OBJ_CORE);
  if (cores.empty()) cores = objects_of(hwloc, HWLOC_OBJ_PU);
  for (hwloc_obj_t core : cores) topology.cores.push_back(CpuSet::copy_of(core->cpuset));

  for (hwloc_obj_t package : objects_of(hwloc, HWLOC_OBJ_PACKAGE)) {
    const char* vendor = hwloc_obj_get_info_by_name(package, "CPUVendor");
    topology.has_amd_cpus = vendor != nullptr && std::string_view(vendor) == "AuthenticAMD";
  }

  std::map<std::string, hwloc_obj_t> gpus;
  for (hwloc_obj_t device : objects_of(hwloc, HWLOC_OBJ_PCI_DEVICE)) {
    if (is_nvidia_gpu(device)) gpus[address_of(device)] = device;
  }
  Adapters adapters(hwloc);
  for (const auto& [address, gpu] : gpus) {
    adapters.assign_nearest(gpu, topology.gpus.emplace_back(locate(hwloc, gpu)));
  }
  return topology;
}

}  // namespace

const GpuLocality& Topology::locality_of(const std::string& pci) const {
  static const GpuLocality unknown;
  const auto found = std::find_if(gpus.begin(), gpus.end(),
                                  [&](const GpuLocality& locality) { return locality.pci == pci; });
  return found == gpus.end() ? unknown : *found;
}

bool Topology::suits_peer_access(const std::string& pci, const std::string& other,
                                 int gpus_in_use) const {
  const std::string& port = locality_of(pci).root_port;
  const std::string& other_port = locality_of(other).root_port;
  return port.empty() || other_port.empty() || port == other_port ||
         (has_amd_cpus && gpus_in_use <= 2);
}

Topology load_topology(const std::string& xml_path) {
  if (access(xml_path.c_str(), R_OK) != 0) {
    const int code = errno;
    fail("cannot read the topology '", xml_path, "': ", std::generic_category().message(code),
         ". Name a file that `lstopo node.xml` wrote.");
  }
  const Hwloc hwloc = prepare_hwloc();
  if (!load_without_traps(hwloc.get(), xml_path.c_str())) {
    fail("cannot read the topology '", xml_path, "': it is not XML that hwloc ", HWLOC_VERSION,
         " understands. Write it with `lstopo node.xml`; from hwloc 3 on, add "
         "`--export-xml-flags v2`.");
  }
  return summarize(hwloc.get());
}

Topology discover_topology() {
  const Hwloc hwloc = prepare_hwloc();
  disable_intrusive_components(hwloc.get());
  return load_without_traps(hwloc.get()) ? summarize(hwloc.get()) : Topology{};
}

}  // namespace halolink::placement
