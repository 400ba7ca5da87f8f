#include "info/command.hpp"

#include "common/program.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "info/check.hpp"
#include "info/grouping.hpp"
#include "info/json.hpp"
#include "info/survey.hpp"
#include "info/text.hpp"
#include "info/what_if.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <system_error>

namespace info {
namespace {

struct Request {
  bool json = false;
  bool check = false;
  double timeout_seconds = 0;
  double check_seconds = 0;
  std::string report_file = "halolink-check.json";
  std::optional<WhatIf> what_if;
};

constexpr const char* usual_timeout = "60";

double parse_timeout(const std::string& text) {
  constexpr double longest = 1e8;  // The most that every system's interval timer takes.
  const std::optional<double> seconds =
      halolink::parse_time_limit(halolink::asks_for_default(text) ? usual_timeout : text);
  if (!seconds) {
    halolink::fail("--timeout, or HALOLINK_TIMEOUT, is '", text, "'. ",
                   halolink::doubt_about_time(text),
                   "Use a time such as 30, 5min or 00:10:00, or off for no limit.");
  }
  return std::min(*seconds, longest);
}

double parse_duration(const std::string& text) {
  const std::optional<double> seconds = halolink::parse_seconds(text);
  if (!seconds || *seconds > 24 * 3600) {
    halolink::fail("--duration is '", text, "'. ", halolink::doubt_about_time(text),
                   "Use a time such as 30, 500ms or 5min, of at most a day.");
  }
  return *seconds;
}

int parse_ranks(const std::string& text) {
  constexpr int most = halolink::placement::max_cpus;
  const std::optional<int> ranks = halolink::parse_int(text);
  if (!ranks || *ranks < 1 || *ranks > most) {
    halolink::fail("--ranks is '", text, "'. Use the ranks of one node, from 1 to ", most, '.');
  }
  return *ranks;
}

Request parse_request(int argc, char** argv) {
  Request request;
  std::string timeout = usual_timeout;
  std::string duration = "4";
  std::string file;
  std::string cpu_lists;
  std::string ranks;
  CLI::App cli(
      "Shows each rank's CPUs and GPU, the routes between ranks, and what is costing speed.\n"
      "Launch it as you launch your own program, or run it alone.");
  cli.add_flag("--json", request.json, "Print JSON, with every rank");
  CLI::Option* check = cli.add_flag("--check", request.check, "Send real data by every route");
  cli.add_option("--duration", duration, "How long the check keeps each route under load")
      ->type_name("TIME")
      ->needs(check)
      ->capture_default_str();
  cli.add_option("--report", request.report_file, "Where the check writes all that it found")
      ->type_name("FILE")
      ->needs(check)
      ->capture_default_str();
  cli.add_option("--timeout", timeout, "How long set-up may wait, and one route's check may take")
      ->type_name("TIME")
      ->envname("HALOLINK_TIMEOUT")
      ->capture_default_str();
  CLI::Option* topology =
      cli.add_option("--topology", file, "What if on this node, from 'lstopo node.xml'")
          ->type_name("FILE")
          ->excludes(check);
  CLI::Option* bound =
      cli.add_option("--rank-cpus", cpu_lists, "One list of OS indices a rank: 0-5:6-11:12,14")
          ->type_name("LISTS")
          ->needs(topology);
  CLI::Option* unbound = cli.add_option("--ranks", ranks, "Unbound ranks; by default one a GPU")
                             ->type_name("N")
                             ->needs(topology)
                             ->excludes(bound);
  app::parse_command_line(cli, argc, argv);

  request.timeout_seconds = parse_timeout(timeout);
  request.check_seconds = parse_duration(duration);
  if (topology->count() > 0) request.what_if = WhatIf{file, {}, {}};
  if (bound->count() > 0) request.what_if->rank_cpus = cpu_lists;
  if (unbound->count() > 0) request.what_if->unbound_ranks = parse_ranks(ranks);
  return request;
}

void print(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

void save(const std::string& path, const std::string& text) {
  if (!(std::ofstream(path) << text << std::flush)) {
    halolink::fail("cannot write the report '", path, "': ", std::generic_category().message(errno),
                   ". Name another file with --report.");
  }
}

int report_on_job(const Request& request, int argc, char** argv, const Capture& capture) {
  halolink::Options options;
  options.timeout = request.timeout_seconds;
  const Job job(argc, argv, options);
  const std::optional<Report> report = job.survey();

  // Text goes out before the check, which may not return. JSON is one document, so it waits.
  if (report && !request.json) print(to_text(*report));
  const Render remainder = [&](const std::vector<Verdict>& verdicts) {
    if (!report) return std::string();
    // This comes before each route, so the file is whole even if that route ends the job.
    if (request.check) save(request.report_file, to_json(*report, verdicts));
    if (request.json) return to_json(*report, verdicts);
    if (!request.check) return std::string();
    return to_text(verdicts) + "\nAttach " + request.report_file + " to a bug report.\n";
  };
  std::vector<Verdict> verdicts;
  if (request.check) {
    verdicts = check_routes({request.check_seconds, capture}, request.timeout_seconds, remainder);
  }
  print(remainder(verdicts));

  // Only the rank that prints may fail: a launcher kills the others at the first failure.
  const auto failed = [](const Verdict& verdict) { return verdict.outcome == Outcome::failed; };
  const bool bad = report && (!group_errors(*report).empty() ||
                              std::any_of(verdicts.begin(), verdicts.end(), failed));
  return bad ? EXIT_FAILURE : EXIT_SUCCESS;
}

}  // namespace

int run(int argc, char** argv, const Capture& capture) {
  app::end_job_on_exception();
  const Request request = parse_request(argc, argv);
  if (!request.what_if) return report_on_job(request, argc, argv, capture);
  const Report report = imagine(*request.what_if);
  print(request.json ? to_json(report) : to_text(report));
  return EXIT_SUCCESS;
}

}  // namespace info
