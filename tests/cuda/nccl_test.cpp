// Plans beside NCCL, whose kernels also wait for peers.

#if __has_include(<nccl.h>)

#include "graphs/graph.hpp"
#include "graphs/strip.hpp"
#include "support/routes.hpp"

#include <dlfcn.h>
#include <nccl.h>

namespace halolink::test {
namespace {

/// Loaded at run time, so that the suite starts without it.
class Nccl {
 public:
  Nccl() {
    REQUIRE(library_ != nullptr);
    ncclUniqueId id{};
    if (my_rank() == 0) call<decltype(ncclGetUniqueId)>("ncclGetUniqueId", &id);
    MPI_Bcast(&id, sizeof(id), MPI_BYTE, 0, MPI_COMM_WORLD);
    call<decltype(ncclCommInitRank)>("ncclCommInitRank", &comm_, rank_count(), id, my_rank());
  }

  void sum(const Block& values, Stream stream) const {
    call<decltype(ncclAllReduce)>("ncclAllReduce", values.data(), values.data(), values.size(),
                                  ncclUint8, ncclSum, comm_, stream);
  }

 private:
  template <class Function, class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    REQUIRE(reinterpret_cast<Function*>(dlsym(library_, name))(arguments...) == ncclSuccess);
  }

  void* library_ = dlopen("libnccl.so.2", RTLD_NOW);
  ncclComm_t comm_ = nullptr;
};

}  // namespace

TEST_CASE("Plans and NCCL that are called in one order complete, on streams and on branches",
          "[nccl][cuda][peers]") {
  constexpr int branches = 10;  // More than CUDA has hardware queues.
  constexpr int steps = 5;
  const Nccl nccl;
  const Block values(Bytes(64));
  const Grid grid = strip_grid(communicator_for(forced(Route::ipc)), narrow);
  const SharedStream top = new_stream();
  std::vector<SharedStream> streams;
  std::vector<Halo> plans;
  for (int branch = 0; branch < branches; ++branch) {
    streams.push_back(new_stream());
    plans.emplace_back(grid, std::vector{Strip(grid, 0).layout()});
  }
  for (const bool is_captured : {false, true}) {
    for (const int nccl_branch : {0, branches / 2, branches - 1}) {
      CAPTURE(is_captured, nccl_branch);
      std::vector<Strip> fields;
      fields.reserve(branches);
      for (int branch = 0; branch < branches; ++branch) fields.emplace_back(grid, branch);
      const auto step = [&] {
        for (const SharedStream& stream : streams) follow(stream.get(), top.get());
        // The ranks have different work ahead of each call, so their graphs differ in shape.
        for (int kernel = 0; kernel < 20; ++kernel) {
          delay(streams[my_rank() == 0 ? nccl_branch : (nccl_branch + 1) % branches].get(), 0);
        }
        for (int branch = 0; branch < branches; ++branch) {
          Stream stream = streams[branch].get();
          if (branch == nccl_branch) {
            nccl.sum(values, stream);
            delay(stream, 0);
          } else if (branch % 2 == 0) {
            fields[branch].step(plans[branch], stream);
          } else {
            fields[branch].split_step(plans[branch], stream);
          }
        }
        for (const SharedStream& stream : streams) follow(top.get(), stream.get());
      };
      if (is_captured) Replay(capture(top.get(), step)).launch(top.get(), steps);
      for (int count = 0; count < steps && !is_captured; ++count) step();
      for (int branch = 0; branch < branches; ++branch) {
        fields[branch].expect_steps(branch == nccl_branch ? 0 : steps, top.get());
      }
    }
  }
}

}  // namespace halolink::test

#endif
