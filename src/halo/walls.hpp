#pragma once

// The rules for the ghosts beyond walls, and which ghosts each one fills. Pure.

#include "core/region.hpp"
#include "halo/box.hpp"
#include "halo/decomposition.hpp"

#include <halolink/wall.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace halolink::halo {

struct Field;

struct WallRule {
  int axis = 0;
  bool is_high = false;
  std::optional<std::int64_t> component;  ///< Empty stands for all.
  Wall::Kind kind = Wall::Kind::mirror;
  std::int64_t shift = 0;
  Element element;  ///< Of `value`. In a `Field` it is the field's.
  Transform::Value value;

  bool computes() const { return kind == Wall::Kind::odd || kind == Wall::Kind::constant; }
};

/// The last of `rules` that applies, or null.
const WallRule* wall_at(const std::vector<WallRule>& rules, int axis, bool is_high,
                        std::int64_t component);

/// Throws unless the field's rules suit it and the grid. Converts their values to its type.
void settle_walls(const Decomposition& grid, Field& field);

/// Alike on ranks whose settled rules are.
std::string spell(const std::vector<WallRule>& rules);

/// Points of a box's array that are all filled in one way. Along each axis, the point `p` takes the
/// value at `base + step * p`. Both are global indices, which run on past a periodic seam.
struct Zone {
  Box points;
  Point base{};
  Point step{1, 1, 1, 1};
  std::int64_t first_component = 0;
  std::int64_t components = 1;
  bool crosses_wall = false;
  std::shared_ptr<const Transform> transform = nullptr;

  bool is_constant() const { return transform != nullptr && !transform->constant.empty(); }
  /// The points that are read.
  Box sources() const;
  /// The points that read `part`, which lies in those.
  Box readers_of(const Box& part) const;
};

/// Cuts `wanted`, which is a box with its ghosts, at the walls that have rules. It leaves out the
/// ghosts that are to be left alone. Zones that cross no wall may reach beyond one.
std::vector<Zone> zones_of(const Decomposition& grid, const Box& wanted, const Field& field);

}  // namespace halolink::halo
