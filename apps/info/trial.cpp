#include "info/trial.hpp"

#include "core/error.hpp"
#include "info/partners.hpp"
#include "info/phrases.hpp"
#include "p2p/states.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <numeric>

namespace info {
namespace {

namespace hl = halolink;
using hl::concat;

struct Size {
  const char* name;
  std::size_t words;
  std::size_t steps_a_batch = 0;
};
/// MPI and the library each have one protocol for small messages and another for large ones.
constexpr std::array message_sizes{Size{"16 B", 2}, Size{"16 MiB", std::size_t{2} << 20}};
constexpr std::array face_sizes{Size{"64 B", 8, 32}, Size{"2 MiB", std::size_t{256} << 10, 4}};

/// What one rank received by the route.
struct Tally {
  bool took_route = false;
  int wrong_from = -1;  ///< A rank whose values were wrong.
};

class Trial {
 public:
  /// Collective.
  Trial(const hl::Communicator& comm, Route route)
      : comm_(comm), route_(route), context_(hl::detail::context_of(comm)) {
    std::vector<Seat> seats;
    for (const int gpu : ranks().gather(first_rank_on_gpu()))
      seats.push_back({context_->router().info(static_cast<int>(seats.size())).node, gpu});
    candidates_ = route == Route::self ? std::vector{comm.rank()} : partners_of(comm.rank(), seats);
    for (const int peer : candidates_)
      if (comm.route(peer, hl::Traffic::halo).route == route) partners_.push_back(peer);
  }

  /// Collective.
  bool joins_a_pair() const { return ranks().any(!partners_.empty()); }

  /// Why the route does not serve this rank's first candidate.
  std::string obstacle() const {
    for (const auto& other : comm_.route(candidates_.at(0), hl::Traffic::halo).passed_over) {
      if (other.route == route_) return other.reason;
    }
    return "no two ranks can use it";
  }

  /// Collective, like the next.
  void send_messages(const Size& size) {
    std::vector<Word> values(size.words);
    hl::Buffer<Word> out(comm_, size.words);
    hl::Buffer<Word> in(comm_, size.words);
    std::iota(values.begin(), values.end(), word_at(comm_.rank(), 0, 0));
    out.copy_from(values.data());
    std::vector<hl::Request> sends;
    sends.reserve(partners_.size());
    for (const int peer : partners_) sends.push_back(comm_.isend(out.data(), out.size(), peer, 0));
    Tally tally;
    for (const int peer : partners_) {
      std::fill(values.begin(), values.end(), 0);
      in.copy_from(values.data());
      comm_.recv(in.data(), in.size(), peer, 0);
      in.copy_to(values.data());
      tally.took_route = tally.took_route || comm_.route(peer).route == route_;
      if (count_wrong(values.data(), size.words, word_at(peer, 0, 0)) > 0) tally.wrong_from = peer;
    }
    for (hl::Request& send : sends) send.wait();
    judge(concat("send ", size.name), tally);
  }

  void run_steps(const Size& size, double seconds, const Capture& capture) {
    Steps steps(comm_, partners_, size.words, size.steps_a_batch);
    for (const bool in_graph : {false, true}) {
      if (in_graph && !steps.use_graph(capture)) break;
      Tally tally;
      for (const hl::HaloPeer& peer : steps.halo().peers())
        tally.took_route = tally.took_route || peer.route == route_;
      const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
      do {
        for (const int peer : steps.run_batch()) tally.wrong_from = peer;
      } while (!ranks().any(std::chrono::steady_clock::now() >= end));
      judge(concat(in_graph ? "graph " : "halo ", size.name), tally);
    }
    step_count_ += steps.count();
  }

  Verdict verdict() const {
    return {route_, outcome_,
            concat(detail_, "; ", step_count_, " steps with a sum, on ",
                   comm_.device() ? "device" : "host", " arrays")};
  }

 private:
  const hl::Group& ranks() const { return context_->all(); }

  int first_rank_on_gpu() const {
    const std::vector<int>& node = context_->router().node_ranks();
    return *std::find_if(node.begin(), node.end(),
                         [&](int rank) { return context_->shares_device_with(rank); });
  }

  void judge(const std::string& exercise, Tally mine) {
    const std::vector<Tally> tallies = ranks().gather(mine);
    std::vector<int> wronged;
    for (int rank = 0; rank < ranks().size(); ++rank)
      if (tallies[rank].wrong_from >= 0) wronged.push_back(rank);
    detail_ += (detail_.empty() ? "" : ", ") + exercise;
    if (!wronged.empty()) {
      outcome_ = Outcome::failed;
      const int first = wronged.front();
      const int source = tallies[first].wrong_from;
      const bool is_sum = source == first && route_ != Route::self;
      detail_ +=
          concat(" (wrong values on ", name_ranks(wronged), ", such as ",
                 is_sum ? "the sum on" : concat("from rank ", source, " to"), " rank ", first, ')');
    } else if (std::none_of(tallies.begin(), tallies.end(),
                            [](Tally tally) { return tally.took_route; })) {
      detail_ += " (took another route)";
    }
  }

  const hl::Communicator& comm_;
  Route route_;
  std::shared_ptr<hl::transport::CommContext> context_;
  std::vector<int> candidates_;
  std::vector<int> partners_;  ///< Those that the route joins to this rank.
  Outcome outcome_ = Outcome::passed;
  std::string detail_;
  std::size_t step_count_ = 0;
};

}  // namespace

Verdict try_route(const hl::Communicator& comm, Route route, const TrialOptions& options) {
  Trial trial(comm, route);
  if (!trial.joins_a_pair()) return {route, Outcome::skipped, trial.obstacle()};
  if (route != Route::nccl) {
    for (const Size& size : message_sizes) trial.send_messages(size);
  }
  for (const Size& size : face_sizes) {
    trial.run_steps(size, options.seconds / (2 * face_sizes.size()), options.capture);
  }
  return trial.verdict();
}

}  // namespace info
