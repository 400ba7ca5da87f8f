#pragma once

// What the public `Grid`, `IndexMap` and `Layout` hold.

#include "core/access.hpp"
#include "halo/decomposition.hpp"
#include "halo/directory.hpp"
#include "halo/domain.hpp"
#include "halo/map_pattern.hpp"

#include <halolink/ghosts.hpp>
#include <halolink/layout.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace halolink::detail {

struct GridState final : halo::Domain {
  GridState(const std::shared_ptr<CommContext>& its_context, halo::Decomposition its_decomposition);

  const halo::Decomposition* grid() const override { return &decomposition; }
  Pattern pattern(const halo::Fields& fields) const override;
  Pattern part_of(const Pattern& whole, const halo::Fields& fields) const override;
  Pattern reverse(const Pattern& exchange, const halo::Fields& fields) const override;
  void for_each_expectation(const halo::Field& field, const halo::Expect& expect) const override;

  halo::Decomposition decomposition;
};

struct MapState final : halo::Domain {
  /// `its_ids` is empty for a map from the application's own lists.
  MapState(std::shared_ptr<CommContext> its_context, std::int64_t size,
           std::vector<halo::PeerEntries> peers, std::optional<halo::GlobalIds> its_ids)
      : Domain(std::move(its_context), {{{}, {size, 1, 1, 1}}}),
        lists(size, std::move(peers)),
        ids(std::move(its_ids)) {}

  const halo::Decomposition* grid() const override { return nullptr; }
  Pattern pattern(const halo::Fields& fields) const override { return lists.exchange(fields); }
  Pattern part_of(const Pattern& /*whole*/, const halo::Fields& fields) const override {
    return lists.exchange(fields);
  }
  Pattern reverse(const Pattern& /*exchange*/, const halo::Fields& fields) const override {
    return lists.accumulation(fields);
  }
  void for_each_expectation(const halo::Field& field, const halo::Expect& expect) const override;

  halo::EntryLists lists;
  std::optional<halo::GlobalIds> ids;
};

/// A layout as it was asked for.
struct LayoutState {
  std::shared_ptr<const halo::Domain> domain;
  Element element;
  halo::Widths ghosts;
  halo::Rules rules;

  std::int64_t components = 1;
  Components component_order = Components::interleaved;
  std::optional<Point> allocated;
  bool is_shape = false;  ///< Whether `allocated` is from `with_shape`.
  std::optional<Point> first_owned;
  bool last_axis_fastest = false;
  std::optional<std::int64_t> pitch;
  std::optional<std::array<std::int64_t, halo::field_dimensions>> strides;  ///< In elements.
};

/// The dense layout that every other is made from.
Layout dense_layout(std::shared_ptr<const halo::Domain> domain, Element element,
                    const halo::Widths& ghosts);

/// Works out where the elements lie. Throws if the layout contradicts itself.
halo::Field resolve(const LayoutState& layout);
/// The same, with an array for each of these boxes.
halo::Field resolve(const LayoutState& layout, const std::vector<Box>& boxes);

/// With 0 for the axes that the domain lacks.
halo::Widths widths_of(const Ghosts& ghosts, int axes);

}  // namespace halolink::detail
