
#include "core/route.hpp"
#include "device/waits.hpp"
#include "halo/exchanger.hpp"

#include <algorithm>
#include <chrono>
#include <iomanip>
#include <utility>

namespace halolink::halo {
namespace {

using plan::Direct;
using plan::Link;
using plan::PlanConfig;
using plan::Signalling;

/// A candidate replaces the best so far only below this share of its time, since less is noise.
constexpr double clear_gain = 0.97;

/// Scratch arrays, and a way to time plans on them. All its calls are collective.
class Stopwatch {
 public:
  Stopwatch(const Domain& domain, const Fields& fields, Memory memory)
      : context_(*domain.context()) {
    const DevicePointer& device = context_.device();
    context_.all().together([&] {
      if (device != nullptr) stream_ = device::make_stream(device);
      for (const Field& field : fields) {
        std::vector<std::size_t> starts{0};  // One allocation holds all boxes.
        for (const ArrayLayout& array : field.arrays)
          starts.push_back(starts.back() + round_up<std::size_t>(array.bytes, 256));
        const auto bytes = std::max<std::size_t>(starts.back(), 1);
        scratch_.push_back(device != nullptr && memory != Memory::host
                               ? memory::allocate_on_device(device, bytes)
                               : memory::allocate_on_host(nullptr, bytes));
        starts.pop_back();
        for (const std::size_t start : starts) arrays_.push_back(scratch_.back().data + start);
      }
    });
  }

  /// Seconds an exchange on the slowest rank, in the best of a few batches.
  double time(Exchanger& exchanger) const {
    constexpr int batches = 5;
    constexpr double batch_seconds = 2e-3;
    time_batch(exchanger, 2);  // MPI and CUDA set things up on first use.
    const auto repeats =
        static_cast<int>(std::clamp(batch_seconds / time_batch(exchanger, 2), 2.0, 200.0));
    double best = time_batch(exchanger, repeats);
    for (int batch = 1; batch < batches; ++batch) {
      best = std::min(best, time_batch(exchanger, repeats));
    }
    return best;
  }

  double time_attached(Exchanger& exchanger) const {
    exchanger.attach(*exchanger.whole(), arrays_);
    const double seconds = time(exchanger);
    exchanger.detach(*exchanger.whole(), arrays_);
    return seconds;
  }

 private:
  double time_batch(Exchanger& exchanger, int repeats) const {
    context_.all().together([] {});
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < repeats; ++i)
      exchanger.exchange(*exchanger.whole(), arrays_, stream_.get());
    std::chrono::duration<double> taken{};
    context_.all().together([&] {
      if (device::Device* device = context_.device().get()) {
        const device::Scope scope(device);
        device::wait_for_stream(*device, context_.settings(), stream_.get());
      }
      taken = std::chrono::steady_clock::now() - start;
    });
    return context_.all().greatest(taken.count() / repeats);
  }

  CommContext& context_;
  device::OwnedStream stream_;
  std::vector<memory::Span> scratch_;
  std::vector<void*> arrays_;
};

template <class Value>
using Candidates = std::vector<std::pair<std::string, Value>>;

/// Improves the config one member at a time. All its calls are collective.
class Tuner {
 public:
  Tuner(std::shared_ptr<const Domain> domain, const Fields& fields, Memory memory,
        const Stopwatch& stopwatch)
      : domain_(std::move(domain)), fields_(fields), memory_(memory), stopwatch_(stopwatch) {}

  Tuning run() && {
    vary("route", &PlanConfig::route, routes());
    const Exchanger routed = build(best_.config);
    const bool on_device = routed.plan_device() != nullptr;
    if (any_link(routed, [&](const Link& link) {
          return on_device && link.has_doorbell() && !domain_->context()->time_slices();
        })) {
      vary("signalling", &PlanConfig::signalling,
           Candidates<Signalling>{{"flags if small", Signalling::flags},
                                  {"one kernel if small", Signalling::one_kernel},
                                  {"two kernels", Signalling::kernels},
                                  {"stream operation", Signalling::stream}});
    }
    if (any_link(routed, [](const Link& link) { return link.device_inbox.data != nullptr; })) {
      vary("chunks", &PlanConfig::chunk_bytes,
           Candidates<std::size_t>{
               {"1 MiB", mebibyte}, {"256 KiB", 256 * kibibyte}, {"4 MiB", 4 * mebibyte}});
    }
    if (any_link(routed, [](const Link& link) { return link.maps_device_memory(); })) {
      vary("attached arrays", &PlanConfig::direct,
           Candidates<Direct>{{"direct unless small", Direct::unless_small},
                              {"buffered", Direct::never},
                              {"direct", Direct::always}},
           &Stopwatch::time_attached);
    }
    return std::move(best_);
  }

 private:
  Exchanger build(const PlanConfig& config) const { return {domain_, fields_, memory_, config}; }

  template <class Test>
  bool any_link(const Exchanger& exchanger, Test test) const {
    const std::vector<Link>& links = exchanger.plan().links().all();
    return domain_->context()->all().any(std::any_of(links.begin(), links.end(), test));
  }

  /// The usual routes, and each other one that some pair could take instead.
  Candidates<std::optional<Route>> routes() const {
    transport::Router& router = domain_->context()->router();
    const Exchanger usual = build({});
    Candidates<std::optional<Route>> candidates{{"usual", std::nullopt}};
    for (const Route route : selectable_routes()) {
      const auto would_change = [&](const Link& link) {
        const transport::Pair pair = router.pair(link.peer, router.errors());
        return link.route != route && transport::choose(link.traffic, pair, route) == route;
      };
      if (!any_link(usual, would_change)) continue;
      const std::string error = domain_->context()->start(route);
      if (!error.empty() && domain_->rank() == 0) {
        domain_->context()->settings().log.info("Halo: tuning leaves out the route ",
                                                to_string(route), ": ", error);
      }
      if (any_link(usual, would_change)) candidates.emplace_back(to_string(route), route);
    }
    return candidates;
  }

  /// The first candidate is the default.
  template <class Value>
  void vary(const char* choice, Value PlanConfig::*member, const Candidates<Value>& candidates,
            double (Stopwatch::*time)(Exchanger&) const = &Stopwatch::time) {
    std::string line;
    std::string kept;
    double shortest = 0;
    for (const auto& [name, value] : candidates) {
      PlanConfig config = best_.config;
      config.*member = value;
      Exchanger exchanger = build(config);
      const double seconds = (stopwatch_.*time)(exchanger);
      line += concat(name, " ", std::fixed, std::setprecision(1), seconds * 1e6, " us, ");
      if (!kept.empty() && seconds >= clear_gain * shortest) continue;
      best_.config = config;
      shortest = seconds;
      kept = name;
    }
    best_.report += concat("  tuned ", choice, ": ", line, "kept: ", kept, "\n");
  }

  std::shared_ptr<const Domain> domain_;
  const Fields& fields_;
  Memory memory_;
  const Stopwatch& stopwatch_;
  Tuning best_;
};

}  // namespace

Tuning tune(const std::shared_ptr<const Domain>& domain, const Fields& fields, Memory memory) {
  const Log& log = domain->context()->settings().log;
  std::optional<Stopwatch> stopwatch;
  try {
    stopwatch.emplace(*domain, fields, memory);
  } catch (const Error& error) {
    if (domain->rank() == 0) {
      log.warn("Halo: tuning needs room for a copy of the fields, so it is skipped: ",
               cause_of(error));
    }
    return {};
  }
  Tuning tuning = Tuner(domain, fields, memory, *stopwatch).run();
  if (domain->rank() == 0) log.info("Halo:\n", tuning.report.substr(0, tuning.report.size() - 1));
  return tuning;
}

}  // namespace halolink::halo
