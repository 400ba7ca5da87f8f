#pragma once

// Stands between the library and MPI's point-to-point calls, through PMPI. It makes any MPI
// CUDA-aware for the simulated device, by translating that device's pointers.

#include <cstddef>

namespace halolink::test {

/// How often this process has given MPI a pointer to device memory, simulated or real.
std::size_t device_pointers_given_to_mpi();

/// The buffer of this process's latest `MPI_Isend` or `MPI_Issend` that was too long for a packet.
const void* latest_send_buffer();

/// The buffers of this process's latest `MPI_Send_init` and `MPI_Recv_init`.
const void* latest_persistent_send();
const void* latest_persistent_receive();

/// While it is on, each `MPI_Send_init` of host memory makes a request that sends zeros in place of
/// its first 16 bytes.
void spoil_persistent_sends(bool on);

/// How often a persistent request with a buffer on the device has been started.
std::size_t device_transfers_started();

/// From now on `MPI_Start` never returns, as if MPI were waiting for a copy on the GPU.
void block_in_mpi_start();

}  // namespace halolink::test
