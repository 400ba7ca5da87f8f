#include "halo/subsets.hpp"

#include "core/numbers.hpp"

#include <algorithm>
#include <utility>

namespace halolink::halo {
namespace {

bool same_depth(const Widths& a, const Widths& b) { return a.low == b.low && a.high == b.high; }

Widths no_deeper(Widths depth, const std::optional<Widths>& limit) {
  for (int axis = 0; limit && axis < max_axes; ++axis) {
    depth.low[axis] = std::min(depth.low[axis], limit->low[axis]);
    depth.high[axis] = std::min(depth.high[axis], limit->high[axis]);
  }
  return depth;
}

void check_places(const Subset& parent, const std::vector<std::int64_t>& places) {
  for (auto place = places.begin(); place != places.end(); ++place) {
    if (*place < 0 || *place >= static_cast<std::int64_t>(parent.fields.size())) {
      fail("subset: there is no field ", *place, ". Use 0 to ", parent.fields.size() - 1, ".");
    }
    if (std::find(places.begin(), place, *place) != place) {
      fail("subset: field ", *place, " is given twice. Give each once.");
    }
  }
}

std::uint64_t with_field(std::uint64_t hash, std::size_t chosen, const Widths& depth) {
  hash = scramble(hash + chosen + 1);
  for (const Point& side : {depth.low, depth.high}) {
    for (const std::int64_t width : side) hash = scramble(hash + width);
  }
  return hash;
}

bool is_in_use(const std::shared_ptr<Subset>& part) {
  const auto is_in_a_graph = [](const plan::Program* program) {
    return program != nullptr && program->is_in_a_graph();
  };
  return part.use_count() > 1 || !part->attachments.empty() || is_in_a_graph(part->exchange) ||
         is_in_a_graph(part->accumulation);
}

}  // namespace

Subsets::Subsets(const Domain& domain, plan::Plan& plan, Fields fields, const Pattern& pattern)
    : domain_(domain), plan_(plan), whole_(std::make_shared<Subset>()) {
  whole_->fields = std::move(fields);
  for (const Field& field : whole_->fields) {
    whole_->hash = with_field(whole_->hash, whole_->chosen.size(), field.rules.depth);
    whole_->chosen.push_back(whole_->chosen.size());
  }
  whole_->exchange = &plan.compile(pattern, plan::Plan::Way::forward, false);
  by_hash_.emplace(whole_->hash, Entry{whole_, 0});
}

std::shared_ptr<Subset> Subsets::find(const Subset& parent, const Integers& fields,
                                      const std::optional<Widths>& depth) {
  const std::vector<std::int64_t>& places = fields.values();
  check_places(parent, places);
  const auto depth_at = [&](std::int64_t place) {
    return no_deeper(parent.fields[place].rules.depth, depth);
  };
  std::uint64_t hash = 0;
  for (const std::int64_t place : places) {
    hash = with_field(hash, parent.chosen[place], depth_at(place));
  }
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    const Subset& known = *entry->second.subset;
    bool same = known.chosen.size() == places.size();
    for (std::size_t i = 0; same && i < places.size(); ++i) {
      same = known.chosen[i] == parent.chosen[places[i]] &&
             same_depth(known.fields[i].rules.depth, depth_at(places[i]));
    }
    if (!same) continue;
    entry->second.last_use = ++uses_;
    return entry->second.subset;
  }

  mpi::require_running("subset");
  if (by_hash_.size() >= forget_at_) forget_oldest();
  auto part = std::make_shared<Subset>();
  part->hash = hash;
  for (const std::int64_t place : places) {
    part->chosen.push_back(parent.chosen[place]);
    part->fields.emplace_back(parent.fields[place]).rules.depth = depth_at(place);
  }
  part->exchange = &plan_.compile(domain_.part_of(whole_->exchange->pattern, part->fields),
                                  plan::Plan::Way::forward, true);
  by_hash_.emplace(hash, Entry{part, ++uses_});
  return part;
}

// Half go at once, since that takes a wait for the work that may use their tables.
void Subsets::forget_oldest() {
  std::vector<decltype(by_hash_)::iterator> unused;
  for (auto entry = by_hash_.begin(); entry != by_hash_.end(); ++entry) {
    if (!is_in_use(entry->second.subset)) unused.push_back(entry);
  }
  std::sort(unused.begin(), unused.end(),
            [](auto a, auto b) { return a->second.last_use < b->second.last_use; });
  unused.resize(unused.size() - std::min(unused.size(), most_remembered / 2));
  if (!unused.empty()) plan_.await_enqueued_work();
  for (const auto entry : unused) {
    const Subset& part = *entry->second.subset;
    plan_.discard(*part.exchange);
    if (part.accumulation != nullptr) plan_.discard(*part.accumulation);
    by_hash_.erase(entry);
  }
  forget_at_ = std::max(most_remembered, by_hash_.size() + by_hash_.size() / 2);
}

}  // namespace halolink::halo
