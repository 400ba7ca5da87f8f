#include "bench/boxes_workload.hpp"

#include "bench/fields.hpp"
#include "bench/numbered_cells.hpp"

namespace hl = halolink;

namespace bench {
namespace {

std::vector<app::Box> cut(const app::Box& owned, int boxes) {
  std::vector<app::Box> parts;
  app::visit({{}, {boxes, boxes, boxes}}, [&](const app::Cell& place) {
    app::Box& box = parts.emplace_back();
    for (int axis = 0; axis < 3; ++axis) {
      box.begin[axis] = owned.begin[axis] + place[axis] * owned.extent(axis) / boxes;
      box.end[axis] = box.begin[axis] + owned.extent(axis) / boxes;
    }
  });
  return parts;
}

}  // namespace

BoxesWorkload::BoxesWorkload(const app::Executor& executor, const Subdomain& subdomain, int boxes)
    : executor_(executor),
      whole_(subdomain.whole()),
      boxes_(cut(subdomain.owned(), boxes)),
      stride_(aligned(boxes_.front().grown(1).size() * sizeof(double)) / sizeof(double)),
      data_(executor.allocate<double>(stride_ * boxes_.size())),
      wrong_(executor) {}

void BoxesWorkload::renew() {
  ++edition_;
  for (std::size_t box = 0; box < boxes_.size(); ++box) {
    const app::Box stored = boxes_[box].grown(1);
    app::for_each(executor_, stored,
                  NumberCells{{data(box), stored, whole_, edition_}, boxes_[box]});
  }
}

std::uint64_t BoxesWorkload::count_wrong() {
  Tally::Count* wrong = wrong_.restart();
  for (std::size_t box = 0; box < boxes_.size(); ++box) {
    const app::Box stored = boxes_[box].grown(1);
    app::for_each(executor_, stored, CheckCells{{data(box), stored, whole_, edition_}, wrong});
  }
  return wrong_.read();
}

std::size_t BoxesWorkload::ghost_bytes() const {
  const app::Box& box = boxes_.front();
  return (box.grown(1).size() - box.size()) * boxes_.size() * sizeof(double);
}

std::vector<hl::Array> BoxesWorkload::arrays() const {
  std::vector<hl::Array> all;
  all.reserve(boxes_.size());
  for (std::size_t box = 0; box < boxes_.size(); ++box) all.emplace_back(data(box));
  return all;
}

hl::Halo BoxesWorkload::plan(const hl::Communicator& comm) const {
  std::vector<hl::Box> owned;
  owned.reserve(boxes_.size());
  for (const auto& [begin, end] : boxes_) {
    owned.push_back({{begin[0], begin[1], begin[2]}, {end[0], end[1], end[2]}});
  }
  const hl::Grid grid = hl::Grid::adopt_boxes(comm, whole_.end, owned, {true, true, true});
  return {grid, {grid.layout<double>(1)}};
}

}  // namespace bench
