// A solver's loop, in which the last rank is killed or its host loses the network `data`. It never
// ends by itself. It is for `on_hosts.sh` alone.

#include <halolink/halolink.hpp>

#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <csignal>
#include <iostream>
#include <string_view>

namespace hl = halolink;

namespace {

bool cut_data_link() {
  ifreq down{};
  std::string_view("data").copy(down.ifr_name, IFNAMSIZ - 1);
  return ioctl(socket(AF_INET, SOCK_DGRAM, 0), SIOCSIFFLAGS, &down) == 0;
}

[[noreturn]] void solve_until(std::string_view failure) {
  const hl::Environment environment;
  const hl::Communicator comm(MPI_COMM_WORLD);
  const hl::Grid grid(comm, {32, 32, 32}, {true, true, true});
  const hl::Layout layout = grid.layout<double>(1);
  hl::Buffer<double> u(comm, layout.size());
  hl::Halo halo(grid, {layout});
  for (int step = 0;; ++step) {
    halo.exchange({u});
    comm.allreduce(u.data(), u.data(), 1, hl::Op::max);
    if (step != 3 || comm.rank() != comm.size() - 1) continue;
    if (failure == "killed" ? std::raise(SIGKILL) != 0 : !cut_data_link()) {
      throw hl::Error("the failure could not be caused");
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc == 2) solve_until(argv[1]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  }
  return 2;
}
