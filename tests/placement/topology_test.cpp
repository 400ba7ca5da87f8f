#include "placement/process.hpp"
#include "placement/topologies.hpp"
#include "support/errors.hpp"

namespace halolink::test {

using namespace placement;

TEST_CASE("CPU lists are read as people type them, and printed in ranges", "[local]") {
  CHECK(CpuSet::parse(" 12, 0 - 2,1 ,14") == CpuSet{0, 1, 2, 12, 14});
  CHECK(CpuSet{0, 1, 2, 12, 14, 15}.to_string() == "0-2,12,14-15");
  CHECK(CpuSet().to_string().empty());
  CHECK(CpuSet::parse("010") == CpuSet{10});
  for (const char* bad :
       {"", "1,,2", "1 2", "3-1", "-1", "0-", "0x1", "8192", "1-2-3", "one", "0-2000000000"}) {
    CHECK_THAT(error_of([&] { CpuSet::parse(bad); }), mentions(concat('\'', bad, '\'')));
  }
}

TEST_CASE("An infinite hwloc bitmap is cut to the CPUs that Linux can have", "[local]") {
  const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> full(hwloc_bitmap_alloc_full(),
                                                                       hwloc_bitmap_free);
  CHECK(CpuSet::copy_of(full.get()).size() == max_cpus);
}

TEST_CASE("A topology gives each GPU's CPUs, NUMA node and network device", "[local]") {
  const Topology node = two_packages();
  CHECK(node.cpus.to_string() == "0-15");
  CHECK(node.cores.at(1) == CpuSet{1, 9});
  REQUIRE(node.gpus.size() == 4);  // Neither the VGA chip nor the NVSwitch.
  const GpuLocality& locality = node.gpus[2];
  CHECK(locality.pci == "0000:80:00.0");
  CHECK(locality.cpus.to_string() == "4-5,12-13");
  CHECK(locality.package_cpus.to_string() == "4-7,12-15");
  CHECK(locality.numa_node == 2);
  CHECK(locality.network_device == "mlx5_2");  // The nearer mlx5_1 is down, and so is port 1.
  CHECK(locality.rdma_port == 2);
  CHECK(locality.adapter_down == "mlx5_1");
  CHECK(node.gpus[3].adapter_down.empty());
  CHECK(node.gpus[0].network_device == "mlx5_0");  // Not the nearer eth0.
  CHECK(node.locality_of("0001:80:00.0").cpus.empty());
}

TEST_CASE("Peer access over PCIe suits GPUs behind one switch, and a pair on AMD", "[local]") {
  Topology node = load_topology(own_topology("switches.xml"));
  CHECK(node.suits_peer_access("0000:10:00.0", "0000:11:00.0", 3));
  CHECK_FALSE(node.suits_peer_access("0000:10:00.0", "0000:12:00.0", 2));
  CHECK(node.suits_peer_access("0000:10:00.0", "0000:99:00.0", 3));
  node.has_amd_cpus = true;
  CHECK(node.suits_peer_access("0000:10:00.0", "0000:12:00.0", 2));
  CHECK_FALSE(node.suits_peer_access("0000:10:00.0", "0000:12:00.0", 3));
}

TEST_CASE("A GPU keeps its place when a cgroup withholds the CPUs beside it", "[local]") {
  const Topology node = load_topology(own_topology("in-cgroup.xml"));
  CHECK(node.allowed_cpus == CpuSet{0});
  CHECK(node.locality_of("0000:10:00.0").cpus == CpuSet{1});
  CHECK(distance(node, {0}, "0000:10:00.0") == Distance::remote);
  // This one hangs from the machine as a whole.
  CHECK_FALSE(node.locality_of("0000:20:00.0").numa_node);
  CHECK(distance(node, {0}, "0000:20:00.0") == Distance::unknown);
}

TEST_CASE("A topology that cannot be read is an error that names the file", "[local]") {
  const std::string missing = own_topology("missing.xml");
  CHECK_THAT(error_of([&] { load_topology(missing); }), mentions(missing, "No such file"));
  for (const char* text : {"", "not XML", "<topology version=\"2.0\"><object"}) {
    const ScratchFile file(text);
    CHECK_THAT(error_of([&] { load_topology(file.path()); }), mentions(file.path(), "lstopo"));
  }
}

TEST_CASE("This node's topology has the process's CPUs, and its binding stays", "[local]") {
  const CpuSet last_cpu{current_cpus().indices().back()};
  const ScopedBinding binding(last_cpu);
  CHECK(discover_topology().allowed_cpus.includes(last_cpu));
  CHECK(current_cpus() == last_cpu);
}

}  // namespace halolink::test
