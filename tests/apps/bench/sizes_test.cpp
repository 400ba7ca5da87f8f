#include "bench/sizes.hpp"

#include "common/readers.hpp"
#include "support/catch.hpp"

namespace bench {
namespace {

using namespace app;
using halolink::test::contains;
using Sizes = std::vector<std::size_t>;

TEST_CASE("sizes are read as people type them") {
  for (const char* text : {"1GB", "1 GiB", "1g", " 1 gb ", "1024 M", "1073741824 bytes", "1Gi"}) {
    CHECK(read_sizes(text) == Sizes{1 << 30});
  }
  CHECK(read_sizes("0,16, 64k ,1.5 MiB") == Sizes{0, 16, 65'536, 1'572'864});
  CHECK(read_sizes("1 KiB 2 KiB 1e3") == Sizes{1024, 2048, 1000});
  CHECK(read_sizes("16,128") == Sizes{16, 128});
  CHECK(read_sizes("8,64k,1B,5k") == Sizes{8, 65'536, 1, 5120});
}

TEST_CASE("a wrong size is refused with its cause") {
  CHECK_THROWS_WITH(read_sizes("16,-1"), contains("'-1' is negative"));
  CHECK_THROWS_WITH(read_sizes("1,024"), contains("not thousands"));
  CHECK_THROWS_WITH(read_sizes("16 384"), contains("ambiguous"));
  CHECK_THROWS_WITH(read_sizes("1 2GB"), contains("ambiguous"));
  CHECK_THROWS_WITH(read_sizes("1,5GB"), contains("a comma may mark decimals"));
  CHECK_THROWS_WITH(read_sizes("1k, 2,25 MiB"), contains("a comma may mark decimals"));
  CHECK_THROWS_WITH(read_sizes("0.0001k"), contains("not a whole number"));
  CHECK_THROWS_WITH(read_sizes("1 Gbit"), contains("unknown unit 'Gbit'"));
  CHECK_THROWS_WITH(read_sizes("1.5"), contains("not a whole number"));
  CHECK_THROWS_WITH(read_sizes("1e999"), contains("more than 1 TiB"));
  CHECK_THROWS_WITH(read_sizes("MiB"), contains("not one number"));
  CHECK_THROWS_WITH(read_sizes("16,"), contains("empty"));
  CHECK_THROWS_WITH(read_sizes(""), contains("empty"));
}

TEST_CASE("counts go in thousands") {
  for (const char* text : {"100000", "100,000", "100 000", "100_000", "100K", "0.1 m", "1E5"}) {
    CHECK(read_count(text) == 100'000);
  }
  CHECK(read_count("016") == 16);
  CHECK_THROWS_WITH(read_count("0x10"), contains("not one number"));
  CHECK(read_count("64Ki") == 65'536);
  CHECK_THROWS_WITH(read_count("100.000"), contains("ambiguous"));
  CHECK_THROWS_WITH(read_count("8MB"), contains("this is a count"));
  CHECK_THROWS_WITH(read_count("2.5"), contains("not a whole number"));
  CHECK_THROWS_WITH(read_count("0"), contains("less than 1"));
  CHECK_THROWS_WITH(read_count("3G"), contains("more than"));
}

TEST_CASE("cells are a product of three") {
  for (const char* text : {"128x128x64", "128 X 128 X 64", "128,128,64", "128 128 064",
                           "128*128*64", "128^2 x 64", "128×128×64"}) {
    CHECK(read_cells(text) == app::Cell{128, 128, 64});
  }
  for (const char* text : {"128", "128^3", "128 ^ 3", "128**3", "128³"}) {
    CHECK(read_cells(text) == app::Cell{128, 128, 128});
  }
  CHECK_THROWS_WITH(read_cells("2M"), contains("a side or all the cells"));
  CHECK_THROWS_WITH(read_cells("64x64"), contains("fewer than 3 axes"));
  CHECK_THROWS_WITH(read_cells("8^4"), contains("more than 3 axes"));
  CHECK_THROWS_WITH(read_cells("8x8x"), contains("not a product"));
  CHECK_THROWS_WITH(read_cells("8x0x8"), contains("'0' is less than 1"));
  CHECK(read_split("2x0x1") == app::Cell{2, 0, 1});
}

TEST_CASE("choices are read in any case, with any separator") {
  const std::vector<std::string> allowed{"auto", "mpi-host", "staged"};
  for (const char* text : {"staged,mpi-host", "Staged, MPI_Host", " STAGED mpihost;staged,"}) {
    CHECK(read_choices(text, allowed) == std::vector<std::string>{"staged", "mpi-host"});
  }
  CHECK_THROWS_WITH(read_choices("auto,rdma", allowed),
                    contains("'rdma' is unknown. Use some of auto, mpi-host, staged."));
  CHECK_THROWS_WITH(read_choices(",", allowed), contains("names nothing"));
}

TEST_CASE("axes are letters or flags") {
  for (const char* text : {"xz", "Z, X", "1,0,1"}) CHECK(format_axes(read_axes(text)) == "xz");
  CHECK(format_axes(read_axes("All")) == "xyz");
  CHECK(format_axes(read_axes("none")) == "none");
  CHECK_THROWS_WITH(read_axes("xw"), contains("names no axes"));
}

}  // namespace
}  // namespace bench
