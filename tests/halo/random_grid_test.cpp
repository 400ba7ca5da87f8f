// Random plans on random grids, against a serial model. `--seed` and `--cases` choose them.

#include "support/random_grid.hpp"

#include "support/routes.hpp"

#include <halolink/redistribution.hpp>

#include <algorithm>
#include <cstring>
#include <iostream>
#include <numeric>

namespace halolink::test {
namespace {

using model::Dice;

/// One call of a plan, or of a subset.
struct Call {
  std::string name;
  std::vector<int> fields;
  std::optional<model::Sides> depth = std::nullopt;
  std::optional<Op> op = std::nullopt;
  bool in_halves = false;
};

/// The same on all ranks.
struct Case {
  std::uint64_t seed;
  model::Split split;
  std::vector<model::Field> fields = {};
  Memory memory = Memory::automatic;
};

std::vector<std::uint64_t> seeds(int count) {
  std::cout << "Random grids: --seed " << job().seed << " --cases " << job().cases << '\n';
  std::vector<std::uint64_t> all(count);
  std::iota(all.begin(), all.end(), job().seed);
  return all;
}

/// Every route, and one of the mixes.
std::vector<RouteMix> routes_for(std::uint64_t seed) {
  std::vector<RouteMix> routes = single_routes();
  const std::vector<RouteMix> all = all_mixes();
  routes.push_back(all[routes.size() + seed % (all.size() - routes.size())]);
  return routes;
}

std::vector<Call> random_calls(Dice& dice, const Case& plan) {
  std::vector<int> order(plan.fields.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<Call> calls{{"exchange", order}};
  dice.shuffle(order);
  calls.push_back({"start and finish of a subset",
                   {order.begin(), order.begin() + dice.between(1, order.size())},
                   model::random_depth(dice, plan.split.axes),
                   std::nullopt,
                   true});
  for (const auto& [op, name] :
       {std::pair(Op::sum, "sum"), std::pair(Op::min, "min"), std::pair(Op::max, "max")}) {
    Call call{name, {}, std::nullopt, op};
    for (const int index : order) {
      const model::Field& field = plan.fields[index];
      if (field.type.folds(op) && !field.sums()) call.fields.push_back(index);
    }
    if (dice.one_in(3)) call.depth = model::random_depth(dice, plan.split.axes);
    if (!call.fields.empty()) calls.push_back(call);
  }
  dice.shuffle(calls);
  return calls;
}

/// One field's arrays on this rank, on the host or on the device.
struct RandomArrays : model::Arrangement {
  RandomArrays(Dice& dice, const Grid& grid, const model::Field& field, Memory memory)
      : Arrangement(model::random_arrangement(dice, grid, field)) {
    const bool on_host = dice.one_in(4) || memory == Memory::host;
    for (const model::Placing& where : placings)
      buffers.emplace_back(where.buffer, on_host ? MemoryKind::pageable : usual_memory());
  }

  /// Returns the array.
  void* load(std::size_t box, const Bytes& image) {
    buffers[box].upload(image);
    return buffers[box].data() + placings[box].array;
  }

  std::vector<Block> buffers;
};

/// A case on one communicator. Each rank arranges its arrays in a way of its own.
class Trial {
 public:
  Trial(const Communicator& comm, const Case& plan)
      : case_(plan), grid_(model::adopt(comm, plan.split)), halo_(make_plan()) {}

  const model::Placing& placing(int field) const { return arrays_[field].placings.front(); }

  Halo plan_for(const Call& call) const {
    if (!call.depth) return halo_.subset(call.fields);
    return halo_.subset(call.fields, model::as_ghosts(*call.depth, grid_.axes()));
  }

  /// By field of the call, and then by box.
  std::vector<model::Images> images(const Call& call) const {
    std::vector<model::Images> all;
    for (const int index : call.fields) {
      model::Field field = case_.fields[index];
      for (int axis = 0; call.depth && axis < max_axes; ++axis) {
        field.depth.low[axis] = std::min(field.depth.low[axis], call.depth->low[axis]);
        field.depth.high[axis] = std::min(field.depth.high[axis], call.depth->high[axis]);
      }
      for (std::size_t box = 0; box < boxes_.size(); ++box) {
        all.push_back(
            model::images(case_.split, field, boxes_[box], arrays_[index].placings[box], call.op));
      }
    }
    return all;
  }

  /// Collective. Returns the buffers as the call leaves them.
  std::vector<Bytes> run(const Call& call, const std::vector<model::Images>& start) {
    std::vector<void*> arrays;
    for (const int index : call.fields) {
      for (std::size_t box = 0; box < boxes_.size(); ++box)
        arrays.push_back(arrays_[index].load(box, start[arrays.size()].before));
    }
    Halo part = plan_for(call);
    if (call.op) {
      part.accumulate(arrays, *call.op);
    } else if (call.in_halves) {
      part.start(arrays);
      part.finish();
    } else {
      part.exchange(arrays);
    }
    backend().synchronize(nullptr);
    std::vector<Bytes> results;
    results.reserve(start.size());
    for (const int index : call.fields)
      for (const Block& buffer : arrays_[index].buffers) results.push_back(buffer.download());
    return results;
  }

 private:
  /// Whether `size` reaches the last ghost, and asks for no more than the buffer has.
  bool has_right_size(const Layout& layout, const model::Field& field, std::size_t box,
                      const model::Placing& where) const {
    const int element = field.type.bytes();
    const std::int64_t end = where.array + static_cast<std::int64_t>(layout.size(box)) * element;
    Box array = model::array_of(case_.split, field, boxes_[box], where.ghosts);
    if (array.empty()) return end <= where.buffer;
    for (std::int64_t& index : array.high) --index;
    return where.offset(array.high, field.components - 1) + element <= end && end <= where.buffer;
  }

  Halo make_plan() {
    Dice dice(pattern_for(case_.seed, my_rank()));
    std::vector<Layout> layouts;
    for (const model::Field& field : case_.fields) {
      const RandomArrays& arrays = arrays_.emplace_back(dice, grid_, field, case_.memory);
      for (std::size_t box = 0; box < boxes_.size(); ++box)
        CHECK(has_right_size(arrays.layout, field, box, arrays.placings[box]));
      layouts.push_back(arrays.layout);
    }
    return {grid_, layouts, {case_.memory}};
  }

  const Case& case_;
  std::vector<int> boxes_ = case_.split.boxes_of(my_rank());
  Grid grid_;
  std::vector<RandomArrays> arrays_;
  Halo halo_;
};

/// Collective. Counts the copies of a sum, on any rank, whose bits differ from another copy's.
std::size_t unlike_sums(const Case& plan, const model::Placing& placing, const Bytes& result) {
  const model::Field& field = plan.fields.front();
  // Sums of the same elements are one sum, and the first of those elements names it.
  using Sum = std::array<std::int64_t, 2 + max_axes + 1>;  // Rank, component, point; bits.
  std::vector<Sum> mine;
  const Box array = model::array_of(plan.split, field, my_rank(), field.depth);
  for (const Point& point : model::points_in(array)) {
    for (int component = 0; component < field.components; ++component) {
      const auto terms = model::sources(plan.split, field, {my_rank(), point}, component);
      if (terms.size() < 2) continue;
      const Point& at = terms.front().point;
      Sum& sum = mine.emplace_back(Sum{terms.front().box, component, at[0], at[1], at[2], at[3]});
      std::memcpy(&sum.back(), &result[placing.offset(point, component)], field.type.bytes());
    }
  }
  std::vector<Sum> all;
  for (int rank = 0; rank < rank_count(); ++rank) {
    std::vector<Sum> theirs = mine;
    auto count = static_cast<int>(mine.size());
    MPI_Bcast(&count, 1, MPI_INT, rank, MPI_COMM_WORLD);
    theirs.resize(count);
    MPI_Bcast(theirs.data(), count * static_cast<int>(sizeof(Sum)), MPI_BYTE, rank, MPI_COMM_WORLD);
    all.insert(all.end(), theirs.begin(), theirs.end());
  }
  std::sort(all.begin(), all.end());
  std::size_t unlike = 0;
  for (std::size_t i = 1; i < all.size(); ++i) {
    const bool one_sum = std::equal(all[i].begin(), all[i].end() - 1, all[i - 1].begin());
    if (one_sum && all[i].back() != all[i - 1].back()) ++unlike;
  }
  return unlike;
}

/// Collective.
void check_random_calls(Dice& dice, Case& plan, const std::vector<RouteMix>& routes) {
  if (dice.one_in(6)) plan.memory = Memory::host;
  const std::vector<Call> calls = random_calls(dice, plan);
  INFO("--seed " << plan.seed << " --cases 1: " << describe(plan.split));

  std::vector<std::vector<model::Images>> images;
  with_each(routes, [&](const Communicator& comm) {
    Trial trial(comm, plan);
    for (std::size_t step = 0; step < calls.size(); ++step) {
      const Call& call = calls[step];
      if (images.size() == step) images.push_back(trial.images(call));
      const std::vector<Bytes> results = trial.run(call, images[step]);
      for (std::size_t i = 0; i < results.size(); ++i) {
        const model::Field& field =
            plan.fields[call.fields[i * call.fields.size() / results.size()]];
        INFO(call.name << ", array " << i << ": " << describe(field, plan.split.axes));
        const Bytes& expected = images[step][i].after;
        CHECK((results[i] == expected ? 0 : differences(results[i], expected)) == 0);
      }
      if (!call.op) CHECK_NOTHROW(trial.plan_for(call).self_check());
    }
  });
}

/// Two of those, so that all get their turn over the seeds.
std::vector<RouteMix> some_routes_for(std::uint64_t seed) {
  const std::vector<RouteMix> routes = routes_for(seed);
  return {routes[seed % (routes.size() - 1)], routes.back()};
}

}  // namespace

TEST_CASE("Random plans on random grids match a serial model", "[random]") {
  for (const std::uint64_t seed : seeds(job().cases)) {
    Dice dice(pattern_for(seed));
    Case plan{seed, model::random_split(dice, rank_count())};
    for (int count = dice.between(1, 3); count > 0; --count) {
      plan.fields.push_back(model::random_field(dice, plan.split.axes));
    }
    check_random_calls(dice, plan, routes_for(seed));
  }
}

TEST_CASE("Random walls, boxes and holes match a serial model", "[random][walls][boxes]") {
  for (const std::uint64_t seed : seeds(job().cases)) {
    Dice dice(pattern_for(seed, 1));
    Case plan{seed, model::random_split(dice, rank_count())};
    for (std::int64_t& periodic : plan.split.periodic) periodic *= dice.between(0, 1);
    if (!dice.one_in(3)) plan.split = model::random_boxes(dice, plan.split, rank_count());
    for (int count = dice.between(1, 2); count > 0; --count) {
      model::Field& field = plan.fields.emplace_back(model::random_field(dice, plan.split.axes));
      if (!dice.one_in(5)) model::add_random_walls(dice, plan.split, field);
    }
    check_random_calls(dice, plan, some_routes_for(seed));
  }
}

TEST_CASE("Random redistributions match a serial model", "[random][redistribution]") {
  for (const std::uint64_t seed : seeds(job().cases)) {
    Dice dice(pattern_for(seed, 2));
    model::Split shape = model::random_split(dice, rank_count());
    // Long axes are transposed in blocks.
    if (shape.axes == 2 && dice.one_in(2)) shape.cells = {dice.between(30, 90), 70, 1, 1};
    const auto draw_split = [&] {
      return dice.one_in(2) ? model::random_split(dice, shape, rank_count())
                            : model::random_boxes(dice, shape, rank_count());
    };
    const model::Split from = draw_split();
    const model::Split to = draw_split();
    const model::Field field = model::random_field(dice, shape.axes);
    const Memory memory = dice.one_in(6) ? Memory::host : Memory::automatic;
    INFO("--seed " << seed << " --cases 1: " << describe(from) << " to " << describe(to) << ": "
                   << describe(field, shape.axes));

    with_each(some_routes_for(seed), [&](const Communicator& comm) {
      const Grid from_grid = model::adopt(comm, from);
      const Grid to_grid = model::adopt(comm, to);
      Dice own(pattern_for(seed, my_rank()));
      RandomArrays source(own, from_grid, field, memory);
      RandomArrays target(own, to_grid, field, memory);
      Redistribution plan(from_grid, source.layout, to_grid, target.layout, memory);
      for (int step = 0; step < 2; ++step) {
        model::Field values = field;
        values.values += step;
        std::vector<const void*> sources;
        std::vector<void*> targets;
        std::vector<Bytes> expected;
        for (const int box : from.boxes_of(my_rank())) {
          const std::size_t own_box = sources.size();
          expected.push_back(model::images(from, values, box, source.placings[own_box], {}).before);
          sources.push_back(source.load(own_box, expected.back()));
        }
        for (const int box : to.boxes_of(my_rank())) {
          const std::size_t own_box = targets.size();
          const auto image = model::redistributed(from, to, values, box, target.placings[own_box]);
          expected.push_back(image.after);
          targets.push_back(target.load(own_box, image.before));
        }
        plan.copy(sources, targets);
        backend().synchronize(nullptr);
        auto next = expected.begin();
        for (const RandomArrays* side : {&source, &target})
          for (const Block& buffer : side->buffers)
            CHECK(differences(buffer.download(), *next++) == 0);
      }
    });
  }
}

TEST_CASE("Sums of inexact values have the same bits on every sharer and route", "[random]") {
  for (const std::uint64_t seed : seeds((job().cases + 3) / 4)) {
    Dice dice(pattern_for(seed));
    Case plan{seed, model::random_split(dice, rank_count())};
    plan.fields.assign(2, model::random_inexact_field(dice, plan.split.axes));
    plan.fields[1].shared = SharedPlanes::from_lower;
    INFO("--seed " << seed << " --cases 1: " << describe(plan.split));
    INFO(describe(plan.fields[0], plan.split.axes));

    for (const Call& call : {Call{"shared planes", {0}}, Call{"accumulate", {1}, {}, Op::sum}}) {
      INFO(call.name);
      std::vector<model::Images> images;
      Bytes first;
      with_each(routes_for(seed), [&](const Communicator& comm) {
        // The host and the device must round alike too.
        plan.memory = first.empty() ? Memory::host : Memory::automatic;
        Trial trial(comm, plan);
        if (first.empty()) images = trial.images(call);
        const Bytes result = trial.run(call, images).front();
        if (first.empty()) {
          first = result;
          if (!call.op) CHECK(unlike_sums(plan, trial.placing(0), result) == 0);
        }
        CHECK(differences(result, first) == 0);
      });
    }
  }
}

}  // namespace halolink::test
