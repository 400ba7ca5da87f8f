#pragma once

// Which parts of a grid's fields go to and come from each rank. Pure.

#include "core/region.hpp"
#include "halo/decomposition.hpp"
#include "halo/field.hpp"

#include <vector>

namespace halolink::halo {

/// With the ranks that `rank` has anything to exchange with, and with those of `whole` too.
Pattern grid_exchange(const Decomposition& grid, int rank, const Fields& fields,
                      const Pattern& whole = {});

/// Copies the field `source`, on the grid `from`, to `target`, on `to`. The call takes the arrays
/// of `source` first.
Pattern grid_redistribution(const Decomposition& from, const Field& source, const Decomposition& to,
                            const Field& target, int rank);

/// The reverse of an exchange without folds. An element takes its own value first, and then its
/// ghosts' in rank order. Regions that cross a wall are left out.
Pattern grid_accumulation(const Pattern& exchange);

}  // namespace halolink::halo
