#pragma once

// What one box of a grid needs from another. Pure.

#include "halo/decomposition.hpp"
#include "halo/field.hpp"
#include "halo/walls.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace halolink::halo {

/// The part of a zone that one box supplies.
struct Overlap : Zone {
  Point shift{};         ///< From the sender's indices to those of the zone's sources.
  std::size_t zone = 0;  ///< Its place among the receiver's.
};

/// Both ends call this with the same arguments, so they list the same overlaps in the same order.
/// A box is its own sender for the ghosts that take a constant.
std::vector<Overlap> overlaps(const Decomposition& grid, std::size_t sender, std::size_t receiver,
                              const Field& field);

/// The points that the holder of `cells` supplies to the holder of `receiver`. Except in a sum, one
/// holder supplies each point. `cells` is a box of the grid, or a periodic image of one.
std::vector<Box> supplied_points(const Decomposition& grid, const Box& cells, const Box& receiver,
                                 const Rules& rules);

/// How far apart two boxes may be that have an overlap, either way. Throws if that is absurd.
Widths reach_of(const Decomposition& grid, const Fields& fields);

inline Box points_of(const Box& cells, const Rules& rules) {
  return grown(cells, {{}, rules.on_nodes});
}

}  // namespace halolink::halo
