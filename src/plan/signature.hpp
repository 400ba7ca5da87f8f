#pragma once

// A signature stands for a call of a plan, on which all ranks must agree. It travels with every
// ring and every message. Its low bits say what kind of call it is, and the rest are a hash.

#include "core/call_sequence.hpp"

#include <halolink/op.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace halolink::plan {

/// `hash` is of the fields and depths. `attachment` is the number of the attached set, or 0.
std::uint32_t signature_for(std::optional<Op> accumulates, std::uint64_t hash,
                            std::uint64_t attachment);

/// `hash` is of the count and the type.
std::uint32_t signature_of_reduction(Op op, std::uint64_t hash);

/// The same call in the body of a conditional graph node. Events cannot order that with the plan's
/// other calls, so ranks could run them in different orders.
std::uint32_t in_conditional_body(std::uint32_t signature);

/// Gives the sequence of a plan or a reduction the words that its errors use.
void add_wording(CallSequence& sequence, bool is_redistribution);

const char* name_of(Op op);

}  // namespace halolink::plan
