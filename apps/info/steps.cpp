#include "info/steps.hpp"

#include "core/numbers.hpp"
#include "device/resources.hpp"
#include "p2p/states.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace info {

namespace hl = halolink;

struct Steps::Gpu {
  static constexpr std::size_t load_bytes = 16 * hl::mebibyte;

  explicit Gpu(hl::DevicePointer its_device) : device(std::move(its_device)) {}

  /// Tops up the competing work.
  void load() const {
    const hl::device::Scope scope(device.get());
    if (!device->idle(load_stream.get())) return;
    for (int copies = 0; copies < 32; ++copies)
      device->copy(ballast.get(), ballast.get() + load_bytes, load_bytes, load_stream.get());
  }

  hl::DevicePointer device;
  hl::device::OwnedStream stream = hl::device::make_stream(device);
  hl::device::OwnedStream load_stream = hl::device::make_stream(device);
  hl::device::OwnedMemory ballast = hl::device::allocate(device, 2 * load_bytes);
};

namespace {

hl::Halo plan_for(const hl::Communicator& comm, const std::vector<int>& partners,
                  std::size_t words) {
  std::vector<hl::Neighbour> neighbours;
  neighbours.reserve(partners.size());
  for (const int rank : partners) {
    neighbours.push_back({rank, hl::Entries::range(0, words),
                          hl::Entries::range((neighbours.size() + 1) * words, words)});
  }
  const hl::IndexMap map = hl::IndexMap::adopt(comm, (partners.size() + 1) * words, neighbours);
  return hl::Halo(map, {map.layout<Word>()});
}

}  // namespace

std::size_t count_wrong(const Word* values, std::size_t words, Word first) {
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < words; ++i) wrong += values[i] == first + i ? 0 : 1;
  return wrong;
}

Steps::Steps(const hl::Communicator& comm, std::vector<int> partners, std::size_t words,
             std::size_t steps_a_batch)
    : comm_(comm),
      partners_(std::move(partners)),
      words_(words),
      steps_a_batch_(steps_a_batch),
      field_(comm, words + record_words()),
      sources_(comm, steps_a_batch * words),
      records_(comm, steps_a_batch * record_words()),
      halo_(plan_for(comm, partners_, words)) {
  if (comm.device()) gpu_ = std::make_unique<Gpu>(hl::detail::context_of(comm)->device());
}

Steps::~Steps() = default;

hl::Stream Steps::stream() const { return gpu_ ? gpu_->stream.get() : nullptr; }

void Steps::copy(Word* to, const Word* from, std::size_t words) const {
  if (!gpu_) {
    std::copy_n(from, words, to);
    return;
  }
  const hl::device::Scope scope(gpu_->device.get());
  gpu_->device->copy(to, from, words * sizeof(Word), stream());
}

void Steps::enqueue_batch() {
  for (std::size_t step = 0; step < steps_a_batch_; ++step) {
    copy(field_.data(), sources_.data() + step * words_, words_);
    halo_.exchange({field_.data()}, stream());
    comm_.allreduce(field_.data(), field_.data() + field_.size() - 1, 1, hl::Op::sum, stream());
    copy(records_.data() + step * record_words(), field_.data() + words_, record_words());
  }
}

bool Steps::use_graph(const Capture& capture) {
  const bool can = gpu_ && halo_.capturable() && comm_.allreduce_is_capturable();
  if (hl::detail::context_of(comm_)->all().any(!can)) return false;
  launch_ = capture(stream(), [this] { enqueue_batch(); });
  return true;
}

std::vector<int> Steps::run_batch() {
  std::vector<Word> values(sources_.size());
  for (std::size_t step = 0; step < steps_a_batch_; ++step) {
    Word* first = values.data() + step * words_;
    std::iota(first, first + words_, word_at(comm_.rank(), count_ + step, 0));
  }
  sources_.copy_from(values.data(), stream());
  if (gpu_) gpu_->load();
  launch_ ? launch_() : enqueue_batch();
  comm_.synchronize(stream());
  values.resize(records_.size());
  records_.copy_to(values.data(), stream());

  Word sum_at_first = 0;
  for (int rank = 0; rank < comm_.size(); ++rank) sum_at_first += word_at(rank, 0, 0);
  std::vector<int> wrong;
  for (const Word* next = values.data(); next != values.data() + values.size(); ++count_) {
    for (const int rank : partners_) {
      if (count_wrong(next, words_, word_at(rank, count_, 0)) > 0) wrong.push_back(rank);
      next += words_;
    }
    if (*next++ != sum_at_first + comm_.size() * (word_at(0, count_, 0) - word_at(0, 0, 0))) {
      wrong.push_back(comm_.rank());
    }
  }
  return wrong;
}

}  // namespace info
