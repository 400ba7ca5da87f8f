#pragma once

#include <halolink/halolink.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace info {

using Word = std::uint64_t;
using Work = std::function<void()>;
/// Records what the work queues on the stream in a CUDA graph, and returns the launch of that.
using Capture = std::function<Work(halolink::Stream, const Work&)>;

/// Never 0, and different for each sender, step and position.
constexpr Word word_at(int rank, std::size_t step, std::size_t index) {
  return ((static_cast<Word>(rank) + 1) << 44U) + (step << 21U) + index;
}

/// Counts the values that differ from `first`, `first + 1` and so on.
std::size_t count_wrong(const Word* values, std::size_t words, Word first);

/// A program's time steps, in batches with no wait for the GPU in between. Each step writes new
/// values, exchanges them with all partners, sums one over all ranks, and keeps what arrived. Large
/// copies on a second stream compete for the GPU meanwhile. All calls are collective.
class Steps {
 public:
  /// A rank is a partner of its partners. Each gets `words` values a step.
  Steps(const halolink::Communicator& comm, std::vector<int> partners, std::size_t words,
        std::size_t steps_a_batch);
  ~Steps();
  Steps(const Steps&) = delete;
  Steps& operator=(const Steps&) = delete;

  const halolink::Halo& halo() const { return halo_; }
  std::size_t count() const { return count_; }

  /// Makes the later batches replay a graph. Returns false if some rank cannot capture one.
  bool use_graph(const Capture& capture);
  /// Returns the partners whose values were wrong, and this rank itself if a sum was.
  std::vector<int> run_batch();

 private:
  struct Gpu;

  void enqueue_batch();
  void copy(Word* to, const Word* from, std::size_t words) const;
  halolink::Stream stream() const;
  /// Of one step: the partners' values, and then the sum.
  std::size_t record_words() const { return partners_.size() * words_ + 1; }

  halolink::Communicator comm_;
  std::vector<int> partners_;
  std::size_t words_;
  std::size_t steps_a_batch_;
  std::size_t count_ = 0;
  halolink::Buffer<Word> field_;
  halolink::Buffer<Word> sources_;
  halolink::Buffer<Word> records_;
  halolink::Halo halo_;
  std::unique_ptr<Gpu> gpu_;  ///< Null without one.
  Work launch_;
};

}  // namespace info
