// The parts of the binding that call MPI's C interface: they convert Fortran's communicators, and
// keep each thread's latest error with its rank, or end the job on it.

#include <halolink.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <thread>

namespace {

thread_local std::string last_error;

/// Whether the process is between `MPI_Init` and `MPI_Finalize`.
bool mpi_is_running() {
  int initialized = 0;
  int finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  return initialized != 0 && finalized == 0;
}

/// `MPI_Comm_f2c` ends the job unless MPI is running. In that case any communicator will do, since
/// the library then reports an error.
MPI_Comm comm_of(MPI_Fint handle) {
  return mpi_is_running() ? MPI_Comm_f2c(handle) : MPI_COMM_WORLD;
}

bool quotes_an_index(const std::string& text) {
  constexpr std::string_view digits = "0123456789";
  for (const std::string_view noun :
       std::array{"axis ", "field ", "entry ", "component ", "box "}) {
    const std::size_t at = text.find(noun);
    if (at != std::string::npos && text.find_first_of(digits, at) == at + noun.size()) return true;
  }
  return false;
}

}  // namespace

extern "C" {

int halolink_fortran_select_device(int comm, const halolink_options* options,
                                   const halolink_placement** placement) {
  return halolink_select_device(comm_of(comm), options, placement);
}

int halolink_fortran_communicator_create(int mpi_comm, const halolink_options* options,
                                         halolink_communicator** comm) {
  return halolink_communicator_create(comm_of(mpi_comm), options, comm);
}

void halolink_fortran_keep_refusal(const char* text, std::size_t length) noexcept {
  last_error = "halolink";
  if (mpi_is_running()) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    last_error += " [rank " + std::to_string(rank) + "]";
  }
  last_error.append(": ").append(text, length);
}

void halolink_fortran_keep_library_error() noexcept {
  last_error = halolink_last_error();
  if (quotes_an_index(last_error)) last_error += " (This message counts from 0.)";
}

const char* halolink_fortran_last_error() noexcept { return last_error.c_str(); }

/// It prints through C, since the failing call may be inside a Fortran `print`.
[[noreturn]] void halolink_fortran_stop_job() noexcept {
  std::fprintf(stderr, "%s\n", last_error.c_str());
  std::fflush(stderr);
  // MPICH's launcher drops the output that it has not read when the abort reaches it.
  std::this_thread::sleep_for(std::chrono::milliseconds(250));
  if (mpi_is_running()) MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  std::exit(EXIT_FAILURE);
}

}  // extern "C"
