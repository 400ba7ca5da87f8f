#include "core/mpi.hpp"
#include "core/non_copyable.hpp"
#include "core/open_mpi.hpp"
#include "core/progress.hpp"
#include "core/threads.hpp"
#include "placement/selection.hpp"

#include <halolink/environment.hpp>

#include <exception>

namespace halolink {

class Environment::MpiLifetime : NonCopyable {
 public:
  MpiLifetime(int* argc, char*** argv) {
    int provided = MPI_THREAD_SINGLE;
    const int wanted =
        open_mpi::loses_ucx_with_threads() ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE;
    const MpiThreads started_by_mpi;
    CHECK_MPI(MPI_Init_thread(argc, argv, wanted, &provided));
    Progress::instance().expect_end_of_threads();
  }
  ~MpiLifetime() {
    if (std::uncaught_exceptions() > 0 || !mpi::running()) return;
    Progress::instance().end_threads();
    MPI_Finalize();
  }
};

Environment::Environment(int* argc, char*** argv, const Options& options) {
  int initialized = 0;
  CHECK_MPI(MPI_Initialized(&initialized));
  placement::EarlySelection early;
  if (initialized == 0) {
    early = placement::select_before_mpi(options);
    mpi_ = std::make_unique<MpiLifetime>(argc, argv);
  }
  placement_ = placement::select_collectively(MPI_COMM_WORLD, options, early);
}

Environment::Environment(int& argc, char**& argv, const Options& options)
    : Environment(&argc, &argv, options) {}
Environment::Environment(const Options& options) : Environment(nullptr, nullptr, options) {}

Environment::~Environment() = default;
Environment::Environment(Environment&& other) noexcept = default;
Environment& Environment::operator=(Environment&& other) noexcept = default;

}  // namespace halolink
