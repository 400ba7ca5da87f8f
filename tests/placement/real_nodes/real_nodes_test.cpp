// Recorded topologies of real nodes, and the mappings that mpibind and PRRTE publish for them.

#include "placement/topologies.hpp"
#include "support/catch.hpp"

namespace halolink::test {
namespace {

using namespace placement;

Topology real_node(const char* name) { return load_topology(real_topologies() + '/' + name); }

std::string cpus_of_gpu(const Topology& node, int gpu) {
  return node.gpus.at(gpu).cpus.to_string();
}

}  // namespace

TEST_CASE("Lassen gives ten consecutive ranks to each GPU", "[local][real-nodes]") {
  const Topology node = real_node("lassen-4xV100.xml");
  CHECK(buses_for(node, unbound(4)) == "0004:04 0004:05 0035:03 0035:04");
  CHECK(cpus_of_gpu(node, 0) == "8-87");
  CHECK(cpus_of_gpu(node, 3) == "96-175");
  CHECK(node.gpus[3].numa_node == 8);
  CHECK(node.gpus[0].network_device == "mlx5_0");
  REQUIRE(node.cores.size() == 40);
  const std::vector<Assignment> assignments = what_if(node, node.cores);
  for (int rank = 0; rank < 40; ++rank) {
    CHECK(assignments[rank].ordinal == rank / 10);
    CHECK(assignments[rank].distance == Distance::same_numa_node);
  }
}

TEST_CASE("RZAnsel's NUMA nodes without CPUs are passed over", "[local][real-nodes]") {
  const Topology node = real_node("rzansel-4xV100-v1.xml");
  CHECK(buses_for(node, {"88", "0", "175", "87"}) == "0035:03 0004:04 0035:04 0004:05");
  CHECK(cpus_of_gpu(node, 1) == "0-87");
  CHECK(node.gpus[1].numa_node == 0);
  CHECK(node.gpus[2].numa_node == 8);
}

TEST_CASE("Pascal's socket without a GPU still gets its share", "[local][real-nodes]") {
  const Topology node = real_node("pascal-2xP100.xml");
  CHECK(buses_for(node, {"0-8", "9-17", "18-26", "27-35"}) == "04 04 07 07");
  CHECK(cpus_of_gpu(node, 1) == "0-17,36-53");
  CHECK(distance(node, {18}, node.gpus[1].pci) == Distance::remote);
}

TEST_CASE("On g4dn.metal, ranks that alternate sockets stay on their own", "[local][real-nodes]") {
  const Topology node = real_node("g4dn-metal-8xT4.xml");
  CHECK(buses_for(node, {"0", "24", "1", "25", "2", "26", "3", "27"}) == "18 e7 19 e8 35 f4 36 f5");
  CHECK(node.gpus.size() == 8);
  CHECK_FALSE(node.suits_peer_access(node.gpus[0].pci, node.gpus[2].pci, 8));
}

TEST_CASE("A DGX-2 has sixteen GPUs, and its switches are none", "[local][real-nodes]") {
  const Topology node = real_node("dgx2-16xV100.xml");
  REQUIRE(node.gpus.size() == 16);
  CHECK(node.suits_peer_access(node.gpus[0].pci, node.gpus[3].pci, 16));
  CHECK_FALSE(node.suits_peer_access(node.gpus[0].pci, node.gpus[4].pci, 16));
  std::vector<CpuSet> ranks(8, {24, 25});
  ranks.resize(16, {0, 1});
  const std::vector<Assignment> assignments = what_if(node, ranks);
  for (int rank = 0; rank < 16; ++rank) CHECK(assignments[rank].ordinal == (rank + 8) % 16);
}

TEST_CASE("Turin's ranks get the GPU of their NUMA node, or else package", "[local][real-nodes]") {
  const Topology node = real_node("turin-4xH200.xml");
  CHECK(buses_for(node, {"16", "96", "32", "112"}) == "06 96 16 e6");
  CHECK(buses_for(node, {"0", "16", "64", "96"}) == "16 06 e6 96");
  CHECK(distance(node, {0}, node.gpus[0].pci) == Distance::same_package);
  CHECK(node.has_amd_cpus);
}

}  // namespace halolink::test
