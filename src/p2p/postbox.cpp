#include "p2p/postbox.hpp"

#include <array>
#include <cstring>
#include <utility>

namespace halolink::p2p {

namespace {

std::vector<std::vector<std::byte>>& kept_until_exit() {
  static auto* const kept = new std::vector<std::vector<std::byte>>;
  return *kept;
}

}  // namespace

Postbox::~Postbox() {
  // Only the notices of operations that were given up can be left, and MPI may still read them.
  for (Outgoing& entry : outgoing_) kept_until_exit().push_back(std::move(entry.bytes));
}

void Postbox::post(const std::shared_ptr<Operation>& author, const Notice& notice) {
  const std::size_t riding = notice.kind == Notice::Kind::whole ? notice.bytes : 0;
  Outgoing entry{author, std::vector<std::byte>(sizeof(notice) + riding), {}};
  std::memcpy(entry.bytes.data(), &notice, sizeof(notice));
  if (riding > 0) std::memcpy(entry.bytes.data() + sizeof(notice), author->end.data, riding);
  mpi::check(MPI_Isend(entry.bytes.data(), static_cast<int>(entry.bytes.size()), MPI_BYTE,
                       author->end.peer, Group::notice_tag, group_.comm(), entry.request.handle()),
             "MPI_Isend");
  ++monitor_.contact(author->end.peer).sent;
  if (entry.request.test()) return;
  outgoing_.push_back(std::move(entry));
  ++author->unsent_notices;
}

std::optional<Envelope> Postbox::collect() {
  int found = 0;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  // A probe that finds nothing goes on to poll the network, so a second often finds something.
  for (int probes = 0; probes < 2 && found == 0; ++probes) {
    mpi::check(
        MPI_Improbe(MPI_ANY_SOURCE, Group::notice_tag, group_.comm(), &found, &message, &status),
        "MPI_Improbe");
  }
  if (found == 0) return std::nullopt;

  std::array<std::byte, sizeof(Notice) + most_riding_bytes> bytes;
  mpi::check(MPI_Mrecv(bytes.data(), bytes.size(), MPI_BYTE, &message, MPI_STATUS_IGNORE),
             "MPI_Mrecv");
  Envelope envelope;
  envelope.source = status.MPI_SOURCE;
  std::memcpy(&envelope.notice, bytes.data(), sizeof(Notice));
  ++monitor_.contact(envelope.source).received;
  if (envelope.notice.kind == Notice::Kind::whole) {
    const std::byte* payload = bytes.data() + sizeof(Notice);
    envelope.payload.assign(payload, payload + envelope.notice.bytes);
  }
  return envelope;
}

bool Postbox::push() {
  outgoing_.remove_if([](Outgoing& entry) {
    if (!entry.request.test()) return false;
    --entry.author->unsent_notices;
    return true;
  });
  return !outgoing_.empty();
}

}  // namespace halolink::p2p
