// What a person who ports a code leans on: adopting a split, looking into a plan, and its checks.

#include "support/errors.hpp"
#include "support/field.hpp"
#include "support/grid_oracle.hpp"
#include "support/mpi_spy.hpp"
#include "support/routes.hpp"

#include <algorithm>
#include <map>

namespace halolink::test {
namespace {

const Communicator& comm() { return communicator_for(unforced()); }

bool culprit() { return my_rank() == last_rank(); }

/// A ring of boxes of 10 x 4 cells, between walls on axis 0.
Grid ring(const Communicator& on = comm()) {
  return Grid::adopt(on, {0, 4 * my_rank()}, {10, 4}, {false, true});
}

std::size_t bytes_sent(const Halo& halo) {
  std::size_t bytes = 0;
  for (const HaloPeer& peer : halo.peers()) bytes += peer.send_bytes;
  return bytes;
}

}  // namespace

TEST_CASE("A Cartesian communicator supplies offsets and periodic axes", "[porting]") {
  std::array<int, 2> blocks{};
  const std::array periodic{0, 1};
  std::array<int, 2> at{};
  MPI_Comm cartesian = MPI_COMM_NULL;
  MPI_Dims_create(rank_count(), 2, blocks.data());
  MPI_Cart_create(MPI_COMM_WORLD, 2, blocks.data(), periodic.data(), 0, &cartesian);
  MPI_Cart_coords(cartesian, my_rank(), 2, at.data());
  const Communicator on(cartesian, options_for());
  MPI_Comm_free(&cartesian);

  const Grid grid = Grid::adopt_cartesian(on, {at[0] + 1, at[1] + 1});
  for (const int axis : {0, 1}) {
    CHECK(grid.offset(axis) == at[axis] * (at[axis] + 1) / 2);
    CHECK(grid.cells(axis) == blocks[axis] * (blocks[axis] + 1) / 2);
  }
  Domain domain(grid, {false, true});
  CHECK(errors_of_new_plan(domain, {domain.field<double>(1)}) == 0);
  CHECK_THAT(error_of([&] { Grid::adopt_cartesian(on, {4, 4, 4}); }), mentions("extent", 3, 2));
  CHECK_THAT(error_of([] { Grid::adopt_cartesian(comm(), {4, 4}); }), mentions("not Cartesian"));
}

TEST_CASE("The split keeps the block counts that it is given", "[porting]") {
  const auto split = [](const Integers& blocks) {
    return Grid(comm(), {1000, 24}, {true, true}, {blocks});
  };
  for (const Grid& grid : {split({1, 0}), split({0, rank_count()})}) {
    CHECK(grid.extent(0) == 1000);
    CHECK(grid.extent(1) >= 24 / rank_count());
    CHECK(grid.extent(1) <= (24 + last_rank()) / rank_count());
  }
  CHECK_THAT(error_of([&] { split({97, 0}); }), mentions("blocks", 97, rank_count()));
  CHECK_THAT(error_of([&] { split({1}); }), mentions("blocks", "axes"));
}

TEST_CASE("A gap or an overlap is named, with its boxes", "[porting][peers]") {
  const int start = 10 * last_rank();
  const auto error_for = [](int shift) {
    return error_of([&] {
      Grid::adopt(comm(), {10 * my_rank() + (culprit() ? shift : 0), 0}, {10, 5}, {true, true});
    });
  };
  const auto box = [](int low, int high) { return concat("[", low, ", ", high, ") x [0, 5)"); };
  const std::string neighbour = box(start - 10, start);
  CHECK_THAT(error_for(3),
             mentions("gap", box(start, start + 3), neighbour, box(start + 3, start + 13)));
  CHECK_THAT(error_for(-3), mentions("overlaps", neighbour, box(start - 3, start + 7)));
}

TEST_CASE("The interior and the boundary boxes cover the owned cells once", "[porting]") {
  const Grid grid = Grid::adopt(comm(), {0, 0, 5 * my_rank()}, {7, 6, 5}, {true, true, true});
  const Ghosts uneven = Ghosts(1).high(0, 3).axis(1, 0);
  CHECK(grid.interior(uneven).low == Point{1, 0, 1, 0});
  CHECK(grid.interior(uneven).high == Point{4, 6, 4, 1});
  CHECK(grid.interior(3).empty());
  CHECK(grid.boundary(0).empty());

  std::map<Point, int> once;
  for (const Point& cell : model::points_in({{}, {7, 6, 5, 1}})) once[cell] = 1;
  for (const Ghosts& radius : {Ghosts(0), Ghosts(1), uneven, Ghosts(3), Ghosts(9)}) {
    std::map<Point, int> covered;
    for (const Point& cell : model::points_in(grid.interior(radius))) ++covered[cell];
    for (const Box& box : grid.boundary(radius)) {
      CHECK_FALSE(box.empty());
      for (const Point& cell : model::points_in(box)) ++covered[cell];
    }
    CHECK((covered == once));
  }
}

TEST_CASE("Only a subset's bytes travel", "[porting]") {
  const Grid grid = ring();
  const Halo halo(grid, {grid.layout<double>(2), grid.layout<float>(3), grid.layout<char>(1)});
  constexpr std::size_t rows = 2 * 10;
  CHECK(bytes_sent(halo) == rows * (2 * 8 + 3 * 4 + 1));
  CHECK(bytes_sent(halo.subset({1})) == rows * 3 * 4);
  CHECK(bytes_sent(halo.subset({2, 1}, 2)) == rows * (1 + 2 * 4));
  CHECK(bytes_sent(halo.subset({2, 0}).subset({1}, Ghosts(0).low(1, 1))) == 10 * 8);
  CHECK_THAT(error_of([&] { halo.subset({3}); }), mentions("no field 3"));
  CHECK_THAT(error_of([&] { halo.subset({1, 1}); }), mentions("field 1", "twice"));
  CHECK(bytes_sent(halo.subset({})) == 0);
}

TEST_CASE("A plan describes its peers, routes, regions, bytes and memory", "[porting]") {
  with_each(single_routes(), [](const Communicator& routed, const RouteMix& mix) {
    const Grid grid = ring(routed);
    const Halo halo(grid, {grid.layout<double>(Ghosts(0).high(1, 2))});
    const std::string text = halo.describe();
    const Route route = mix.expected_route(next_rank(), Traffic::halo);
    CHECK_THAT(text, contains(concat("rank ", next_rank(), " by ", to_string(route))));
    CHECK_THAT(text, contains("send    field 0 [0, 10) x [0, 2): 160 bytes"));
    CHECK_THAT(text, contains("receive field 0 [0, 10) x [4, 6): 160 bytes"));
    CHECK_THAT(text, contains(concat(halo.memory_use().device, " bytes of device memory")));
  });
}

TEST_CASE("The self-check fails on every rank when one message is spoilt", "[porting][peers]") {
  const Grid grid = ring(communicator_for(forced(Route::staged)));
  const auto self_check = [&] {
    Halo(grid, {grid.layout<double>(Ghosts(1).low(1, 0))}).self_check();
  };
  spoil_payloads(my_rank() == 1);
  CHECK_THAT(error_of(self_check), mentions(blame(0), "self_check", "field 0", "(0, 4)"));
  spoil_payloads(false);
  CHECK_NOTHROW(self_check());
}

TEST_CASE("HALOLINK_CHECK_CALLS catches ranks that make different calls", "[porting][peers]") {
  Options options = options_for();
  options.check_calls = culprit();
  Domain domain = small_domain(Communicator(MPI_COMM_WORLD, options));
  std::vector<Field> fields = {domain.field<double>(2), domain.field<double>(2)};
  Halo halo(domain.grid(), layouts_of(fields));
  Halo twin(domain.grid(), layouts_of(fields));
  const std::vector<Array> arrays = arrays_of(fields);
  const int odd = culprit() ? 1 : 0;
  const std::string rank = blame(last_rank());

  CHECK_THAT(error_of([&] { (culprit() ? twin : halo).exchange(arrays); }),
             mentions(rank, "same calls"));
  CHECK_THAT(error_of([&] { halo.subset({odd}).exchange({arrays[odd]}); }),
             mentions(rank, "field 0", "field 1"));
  CHECK_THAT(error_of([&] { halo.subset({0}, 1 + odd).start({arrays[0]}); }),
             mentions(rank, "(1, 1, 1)", "(2, 2, 2)"));
  CHECK_THAT(error_of([&] { halo.accumulate(arrays, culprit() ? Op::min : Op::max); }),
             mentions(rank, "min", "max"));
  CHECK(errors_of_exchange(halo, fields, 1) == 0);
}

TEST_CASE("A layout that contradicts itself says how", "[porting]") {
  const Grid grid = ring();
  const Layout layout = grid.layout<double>(2);
  CHECK_THAT(error_of([&] { layout.with_allocated({13, 8}).size(); }), mentions(13, 14, "axis 0"));
  CHECK_THAT(error_of([&] { layout.with_first_owned({2, 1}).size(); }), mentions("axis 1"));
  CHECK_THAT(error_of([&] { layout.with_pitch(14).size(); }), mentions("pitch", 14, 112));
  CHECK_THAT(error_of([&] { layout.with_pitch(116).size(); }), mentions(116, "misaligns"));
  CHECK_THAT(error_of([&] { layout.with_strides({1, 13}).size(); }), mentions("overlap", 13, 14));
  CHECK_THAT(error_of([&] { layout.with_strides({1}).size(); }), mentions("2 axes"));
  CHECK_THAT(error_of([&] { layout.with_strides({1, -14}).size(); }), mentions(-14));
  CHECK_THAT(error_of([&] { layout.with_depth(3).size(); }), mentions("depth", 3, 2));
  CHECK_THAT(error_of([&] { layout.with_components(0, Components::planar).size(); }),
             mentions("count is 0"));
  CHECK_THAT(error_of([&] {
               grid.layout<Blob<3>>(1).on_nodes({true, true}, SharedPlanes::sum).size();
             }),
             mentions("3 bytes", "summed"));
  CHECK_THAT(error_of([&] {
               Halo(grid, {layout, layout.with_allocated({culprit() ? 13 : 14, 8})});
             }),
             mentions(blame(last_rank()), "field 1", 13));
}

TEST_CASE("Ranks that differ in what travels all fail", "[porting][peers]") {
  const Grid grid = ring();
  const Layout usual = grid.layout<double>(2);
  const auto check = [&](const Layout& odd, const char* subject) {
    CHECK_THAT(error_of([&] { Halo(grid, {culprit() ? odd : usual}); }),
               mentions(blame(last_rank()), subject));
  };
  check(usual.with_depth(Ghosts(2).high(1, 1)), "above axis 1");
  check(usual.with_components(2, Components::planar), "components");
  check(usual.faces_only(), "faces_only");
  check(usual.on_nodes({true, false}), "on_nodes");
  check(usual.carrying_wall_ghosts(), "carrying_wall_ghosts");
  check(usual.with_components_where([](int, const Direction& to) { return to[1] > 0; }), "choice");
}

}  // namespace halolink::test
