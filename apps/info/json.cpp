#include "info/json.hpp"

#include "info/advice.hpp"
#include "info/grouping.hpp"
#include "info/phrases.hpp"

#include <nlohmann/json.hpp>

namespace info {
namespace {

using Json = nlohmann::ordered_json;

/// Goes up when a member is removed or changes its meaning, and not when one is added.
constexpr int format_version = 1;

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json or_null(const std::optional<int>& number) { return number ? Json(*number) : Json(); }

template <class Item, class Describe>
Json list_of(const std::vector<Item>& items, Describe describe) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(describe(item));
  return list;
}

Json describe_versions(const Versions& versions) {
  return {{"halolink", versions.halolink},
          {"mpi", or_null(versions.mpi)},
          {"hwloc", or_null(versions.hwloc)},
          {"cuda_runtime", or_null(versions.cuda_runtime)},
          {"cuda_driver", or_null(versions.cuda_driver)},
          {"built_cuda_aware_mpi", or_null(versions.built_cuda_aware_mpi)}};
}

Json describe_rank(const Rank& rank) {
  const Gpu gpu = rank.gpu.value_or(Gpu{});
  return {
      {"rank", rank.rank},
      {"host", or_null(rank.host)},
      {"node", rank.node},
      {"cpus", or_null(ranges(rank.cpus))},
      {"device", or_null(gpu.ordinal)},
      {"pci", or_null(gpu.pci)},
      {"name", or_null(gpu.name)},
      {"uuid", or_null(gpu.uuid)},
      {"numa_node", or_null(gpu.numa_node)},
      {"network_device", or_null(gpu.network_device)},
      {"distance", rank.distance == Distance::unknown ? Json() : Json(to_string(rank.distance))},
      {"ranks_on_device", rank.ranks_on_gpu},
      {"reason", rank.reason},
      {"graphs", or_null(rank.graphs)}};
}

Json describe_links(const LinkGroup& group) {
  return {{"peer_on", name_of(group.link.reach)},
          {"send", to_string(group.link.send)},
          {"halo", to_string(group.link.halo)},
          {"host", to_string(group.link.host)},
          {"reasons", group.link.reasons},
          {"pairs", group.pairs},
          {"ranks", ranges(group.ranks)},
          {"example", {{"from", group.ranks.front()}, {"to", group.example_peer}}}};
}

Json describe_matrix(const std::vector<std::vector<int>>& matrix) {
  if (matrix.empty()) return nullptr;
  return list_of(matrix, [](const std::vector<int>& row) {
    return list_of(row, [](int index) { return index < 0 ? Json() : Json(index); });
  });
}

Json describe_advice(const Advice& advice) {
  return {{"kind", advice.kind},
          {"ranks", ranges(advice.ranks)},
          {"finding", advice.finding},
          {"remedy", advice.remedy}};
}

Json describe_error(const Remark& error) {
  return {{"ranks", ranges(error.ranks)}, {"message", error.text}};
}

Json describe_verdict(const Verdict& verdict) {
  return {{"route", to_string(verdict.route)},
          {"verdict", name_of(verdict.outcome)},
          {"detail", verdict.detail}};
}

}  // namespace

std::string to_json(const Report& report, const std::vector<Verdict>& verdicts) {
  const auto describe_awareness = [&](const Remark& evidence) -> Json {
    return {{"ranks", ranges(evidence.ranks)},
            {"aware", report.ranks[evidence.ranks.front()].cuda_aware->aware},
            {"evidence", evidence.text}};
  };
  const std::vector<LinkGroup> links = group_links(report);
  Json document{{"version", format_version},
                {"versions", describe_versions(report.versions)},
                {"environment", report.environment},
                {"topology", or_null(report.topology_file)},
                {"cuda_aware_mpi", list_of(group_cuda_awareness(report), describe_awareness)},
                {"ranks", list_of(report.ranks, describe_rank)},
                {"routes", list_of(links, describe_links)},
                {"route_matrix", describe_matrix(link_matrix(report, links))},
                {"advice", list_of(advise(report), describe_advice)},
                {"errors", list_of(group_errors(report), describe_error)}};
  if (!verdicts.empty()) document["check"] = list_of(verdicts, describe_verdict);
  // File names and the environment need not be UTF-8.
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace info
