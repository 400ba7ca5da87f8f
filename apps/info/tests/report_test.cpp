// Grouping, advice, text and JSON, on made-up jobs.

#include "info/advice.hpp"
#include "info/grouping.hpp"
#include "info/json.hpp"
#include "info/links.hpp"
#include "info/partners.hpp"
#include "info/phrases.hpp"
#include "info/text.hpp"
#include "support/catch.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>
#include <string>

namespace info {
namespace {

using halolink::RouteChoice;
using halolink::Traffic;
using halolink::test::contains;
using std::to_string;

constexpr int node_size = 4;

Gpu gpu_number(int node, int ordinal) {
  Gpu gpu;
  gpu.ordinal = ordinal;
  gpu.name = "Made-up GPU";
  gpu.uuid = "GPU-" + to_string(node) + '-' + to_string(ordinal);
  gpu.pci = "0000:0" + to_string(ordinal) + ":00.0";
  gpu.cpus = {2 * ordinal, 2 * ordinal + 1};
  return gpu;
}

/// A job with nothing wrong: a GPU a rank, four to a node, and a CUDA-aware MPI.
Report healthy_job(int size) {
  Report report;
  for (int number = 0; number < size; ++number) {
    Rank& rank = report.ranks.emplace_back();
    const int local = number % node_size;
    rank.rank = number;
    rank.node = number - local;
    rank.host = "n" + to_string(number / node_size);
    rank.gpu = gpu_number(rank.node, local);
    for (int other = 0; other < node_size; ++other) {
      if (other != local) rank.other_gpus.push_back(gpu_number(rank.node, other));
    }
    rank.cpus = rank.gpu->cpus;
    rank.distance = Distance::same_numa_node;
    rank.ranks_on_gpu = 1;
    rank.reason = "it is the nearest";
    rank.cuda_aware = {true, "the query says yes"};
    const Link near{Reach::same_node, Route::gpudirect, Route::ipc, Route::shared, {}};
    const Link far{Reach::other_node,
                   Route::gpudirect,
                   Route::gpudirect,
                   Route::staged,
                   {"not ipc: the peer is on another node"}};
    rank.peers = {{near, node_size - 1, {rank.node + (local + 1) % node_size}},
                  {far, size - node_size, {(number + node_size) % size}}};
  }
  return report;
}

std::ptrdiff_t lines_in(const std::string& text) {
  return std::count(text.begin(), text.end(), '\n');
}

Advice only_advice(const Report& report) {
  const std::vector<Advice> all = advise(report);
  REQUIRE(all.size() == 1);
  return all.front();
}

TEST_CASE("a thousand ranks that are alike fit on one screen") {
  const std::string text = to_text(healthy_job(1000));
  INFO(text);
  CHECK(lines_in(text) <= 25);
  CHECK_THAT(text, contains("1000 ranks on 250 nodes"));
  CHECK_THAT(text, contains("250 nodes alike (n0, n1, n2 and 247 more)"));
  CHECK_THAT(text, contains("996000"));
  CHECK_THAT(text, contains("B: not ipc: the peer is on another node"));
  CHECK_THAT(text, contains("Nothing was found"));
}

TEST_CASE("the one odd node is shown, with its far GPU") {
  Report report = healthy_job(1000);
  report.ranks[501].cpus = {7};
  report.ranks[501].distance = Distance::remote;
  const Advice advice = only_advice(report);
  CHECK(advice.kind == "far-gpu");
  CHECK(advice.ranks == std::vector{501});
  CHECK_THAT(advice.finding, contains("CPUs 7 and has GPU 0000:01:00.0, which is beside CPUs 2-3"));
  CHECK_THAT(to_text(report), contains("249 nodes alike") && contains("  n125\n"));
}

TEST_CASE("a thousand ranks that all differ, with everything wrong, still make a short text") {
  Report report = healthy_job(1000);
  for (Rank& rank : report.ranks) {
    const std::string own = "peculiar to " + to_string(rank.rank);
    rank.cpus = {rank.rank};
    rank.distance = rank.rank % 2 == 0 ? Distance::remote : Distance::same_package;
    rank.other_gpus.push_back(gpu_number(rank.node, 9));
    rank.time_slices = true;
    rank.cuda_aware = {false, own};
    rank.ipc_fault = rank.reason = own;
    rank.errors = rank.peers.front().link.reasons = {own};
  }
  const std::string text = to_text(report);
  INFO(text);
  CHECK(advise(report).size() == 5);
  CHECK(lines_in(text) <= 120);
  CHECK(text.size() <= 120 * 100);
  CHECK_THAT(text, contains("far-gpu, 500 ranks (0,2,4,6,...)"));
  CHECK_THAT(text, contains("Other kinds of node ... and 246 more"));
}

TEST_CASE("an adapter that is down matters only if GPUs share another") {
  Report report = healthy_job(8);
  for (Rank& rank : report.ranks) rank.gpu->network_device = "mlx5_" + to_string(rank.rank % 4);
  report.ranks[5].gpu->adapter_down = "mlx5_9";
  CHECK(advise(report).empty());
  report.ranks[5].gpu->network_device = "mlx5_0";
  CHECK(only_advice(report).ranks == std::vector{5});
  CHECK_THAT(only_advice(report).finding, contains("on n1 shares mlx5_0, and mlx5_9"));
}

TEST_CASE("the check covers each pair of GPUs of a node, and joins all nodes") {
  std::vector<Seat> seats;
  for (const int size : {64, 64, 3, 1, 64}) {
    const auto first = static_cast<int>(seats.size());
    for (int local = 0; local < size; ++local) seats.push_back({first, first + local / 16 * 16});
  }
  std::set<std::pair<int, int>> gpu_pairs;
  std::set<std::pair<int, int>> node_pairs;
  for (int rank = 0; rank < static_cast<int>(seats.size()); ++rank) {
    const std::vector<int> partners = partners_of(rank, seats);
    CHECK((!partners.empty() && partners.size() <= 9));
    for (const int other : partners) {
      const std::vector<int> theirs = partners_of(other, seats);
      CHECK(std::count(theirs.begin(), theirs.end(), rank) == 1);
      if (seats[rank].node == 0 && seats[other].node == 0) {
        gpu_pairs.emplace(seats[rank].gpu, seats[other].gpu);
      }
      if (seats[rank].node != seats[other].node) {
        node_pairs.emplace(seats[rank].node, seats[other].node);
      }
    }
  }
  CHECK(gpu_pairs.size() == 4 * 4);
  CHECK(node_pairs.size() == 5 * 4);
}

TEST_CASE("a crowded node has a row a GPU") {
  Report report = healthy_job(128);
  for (Rank& rank : report.ranks) {
    rank.node = 0;
    rank.cpus = {rank.rank};
    rank.gpu = gpu_number(0, rank.rank / 32);
  }
  CHECK_THAT(to_text(report), contains("96-127  96-127  3"));
}

TEST_CASE("the remedy for an idle GPU depends on whether others are shared") {
  Report report = healthy_job(1000);
  report.ranks.pop_back();
  CHECK(only_advice(report).finding == "1 GPU is idle: 0000:03:00.0 on n249.");
  CHECK(ranges(only_advice(report).ranks) == "996-998");
  CHECK_THAT(only_advice(report).remedy, contains("as many ranks"));

  report.ranks[998].gpu = report.ranks[997].gpu;
  report.ranks[998].ranks_on_gpu = report.ranks[997].ranks_on_gpu = 2;
  CHECK_THAT(only_advice(report).finding, contains("2 GPUs are idle"));
  CHECK_THAT(only_advice(report).remedy, contains("HALOLINK_DEVICE"));
}

TEST_CASE("each trouble gets one piece of advice") {
  Report report = healthy_job(1000);
  Rank& rank = report.ranks[9];
  SECTION("time slices") {
    rank.time_slices = true;
    CHECK(only_advice(report).kind == "time-slicing");
    CHECK_THAT(only_advice(report).remedy, contains("nvidia-cuda-mps-control"));
  }
  SECTION("blocked IPC") {
    rank.ipc_fault = "invalid argument";
    CHECK(only_advice(report).kind == "ipc-blocked");
    CHECK_THAT(only_advice(report).finding, contains("rank 9: invalid argument"));
    CHECK_THAT(only_advice(report).remedy, contains("peer access"));
    rank.other_gpus.clear();
    CHECK_THAT(only_advice(report).remedy, contains("--gpu-bind=none"));
  }
  SECTION("CUDA support that is off") {
    rank.cuda_aware = {false, "Set MV2_USE_CUDA=1"};
    CHECK(only_advice(report).kind == "mpi-not-cuda-aware");
    CHECK(only_advice(report).remedy == "Set MV2_USE_CUDA=1.");
  }
  CHECK(only_advice(report).ranks == std::vector{9});
}

TEST_CASE("a job without GPUs is not told to switch on CUDA support") {
  Report report;
  report.ranks.emplace_back().cuda_aware = {false, "the query says no"};
  CHECK(advise(report).empty());
}

TEST_CASE("a rank's share does not grow with the job") {
  const auto reach = [](int peer) { return peer < 4 ? Reach::same_node : Reach::other_node; };
  const auto route = [](int peer, Traffic) {
    if (peer < 4) return RouteChoice{Route::ipc, {}};
    return RouteChoice{Route::staged,
                       {{Route::ipc, "rank " + to_string(peer) + " is on another node"},
                        {Route::gpudirect, "not aware on rank 1: the evidence"}}};
  };
  const std::vector<Peers> peers = sort_peers(1, 1000, {reach, route}, "the evidence");
  REQUIRE(peers.size() == 2);
  CHECK(peers[0].lowest == std::vector{0, 2, 3});
  CHECK(peers[1].count == 996);
  CHECK(peers[1].lowest.size() == largest_matrix);
  CHECK(peers[1].link.reasons == std::vector<std::string>{"not ipc: the peer is on another node",
                                                          "not gpudirect: not aware on this rank"});
}

TEST_CASE("JSON has every rank, and keeps text as text") {
  Report report = healthy_job(1000);
  report.topology_file = "caf\xe9.xml";
  report.ranks[0].host = "007";
  report.ranks[0].cpus = {12};
  report.ranks[1].host = "a \"b\"\n";
  report.ranks[2].gpu.reset();
  const auto json = nlohmann::json::parse(to_json(report, {{Route::ipc, Outcome::failed, "true"}}));
  CHECK(json.at("version") == 1);
  CHECK(json.at("topology") == "caf\xef\xbf\xbd.xml");
  REQUIRE(json.at("ranks").size() == 1000);
  CHECK(json["ranks"][0]["host"] == "007");
  CHECK(json["ranks"][0]["cpus"] == "12");
  CHECK(json["ranks"][1]["host"] == "a \"b\"\n");
  CHECK(json["ranks"][2]["pci"].is_null());
  CHECK(json["ranks"][999]["pci"] == "0000:03:00.0");
  CHECK(json.at("routes").size() == 2);
  CHECK(json["routes"][0]["pairs"] == 3000);
  CHECK(json.at("route_matrix").is_null());
  CHECK(json["advice"][0]["kind"] == "idle-gpu");
  CHECK(json["check"][0]["verdict"] == "failed");
  CHECK(json["check"][0]["detail"] == "true");
}

}  // namespace
}  // namespace info
