#pragma once

// A serial model of a grid's fields on all ranks, element by element. It shares no code with the
// library, and calls neither it nor MPI.

#include "support/block.hpp"

#include <halolink/halo.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace halolink::test::model {

struct Sides {
  Point low{};
  Point high{};
};

struct Split {
  int axes = 1;
  Point cells{1, 1, 1, 1};
  Point periodic{};
  std::vector<Box> boxes;   ///< Cells that are in none are holes.
  std::vector<int> owners;  ///< By box.
  bool is_one_a_rank = true;

  std::vector<int> boxes_of(int rank) const;
};

/// An element is a few numbers of one kind, its lanes: two for a complex number.
struct Type {
  const char* name;
  Element element;
  int lane_bytes;
  Layout (*layout)(const Grid&, const Ghosts&);

  int bytes() const { return static_cast<int>(element.size); }
  bool folds(Op op) const {
    return element.kind == Element::Kind::complex ? op == Op::sum
                                                  : element.kind != Element::Kind::opaque;
  }
};

struct WallRule {
  int axis;
  Side side;
  std::optional<int> component;
  Wall::Kind kind;
  int shift = 0;
  std::array<int, 2> value{};  ///< The second is for the imaginary part.
};

/// What all ranks agree on.
struct Field {
  Type type{};
  int components = 1;
  Sides depth;
  bool faces_only = false;
  bool wall_ghosts = false;
  Point nodes{};
  SharedPlanes shared = SharedPlanes::leave;
  std::vector<WallRule> walls;  ///< A later one wins.
  /// Seeds the choice of components by direction.
  std::optional<std::uint64_t> choice;
  /// Seeds the values. They differ on every rank, in ghosts and on shared planes too.
  std::uint64_t values = 0;
  /// Real values are whole, so that sums are exact in any order, until they are scaled by this.
  double unit = 1;

  bool sums() const { return shared == SharedPlanes::sum && nodes != Point{}; }
  bool wants(int component, const Direction& direction) const;
};

/// Where a field lies for one box, in bytes from the start of a buffer that has room to spare.
struct Placing {
  Sides ghosts;
  std::int64_t array = 0;
  std::int64_t first_owned = 0;
  Point stride{};
  std::int64_t component_stride = 0;
  std::int64_t buffer = 0;

  /// `point` counts from the first owned cell.
  std::int64_t offset(const Point& point, int component) const;
};

/// An element of a box's array. The point counts from its first owned cell.
struct Place {
  int box;
  Point point;
};

std::vector<Point> points_in(const Box& box);
/// What `box` holds, with `ghosts` round it. Empty if it has no cell.
Box array_of(const Split& split, const Field& field, int box, const Sides& ghosts);

/// The elements whose sum an exchange takes for `place`. Empty if there is none.
std::vector<Place> sources(const Split& split, const Field& field, const Place& place,
                           int component);

/// A box's whole buffer, before and after a call.
struct Images {
  Bytes before;
  Bytes after;
};

/// Of an exchange, or with `op` of an accumulation.
Images images(const Split& split, const Field& field, int box, const Placing& placing,
              std::optional<Op> op);

/// Of a box of `to`, for a redistribution from the arrays that `images` gives the boxes of `from`.
Images redistributed(const Split& from, const Split& to, const Field& field, int box,
                     const Placing& placing);

}  // namespace halolink::test::model
