#pragma once

// Stands between the library and MPI's point-to-point calls, through PMPI. It makes any MPI
// CUDA-aware for the simulated device, by translating that device's pointers.

#include <cstddef>
#include <map>

namespace halolink::test {

/// How often this process has given MPI a pointer to device memory, simulated or real.
std::size_t device_pointers_given_to_mpi();

/// The buffer of this process's latest `MPI_Isend` or `MPI_Issend` that was too long for a packet.
const void* latest_send_buffer();

/// The buffers of this process's latest send and receive of a payload, as opposed to a header, a
/// packet or a control message.
const void* latest_payload_send();
const void* latest_payload_receive();

/// How many messages this process has sent to each rank with `MPI_Isend` since the previous call.
std::map<int, std::size_t> take_send_counts();

/// While it is on, each payload is sent with zeros in place of its first 16 bytes. It must be in
/// host memory.
void spoil_payloads(bool on);

/// While it is on, MPI says that no two ranks share memory.
void isolate_ranks(bool on);

/// From now on posting a payload never returns, as if MPI were waiting for a copy on the GPU.
void block_payloads();

}  // namespace halolink::test
