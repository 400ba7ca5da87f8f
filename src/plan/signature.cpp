#include "plan/signature.hpp"

#include "core/error.hpp"
#include "core/numbers.hpp"

namespace halolink::plan {
namespace {

/// 1 for an exchange, so that no signature is 0. An `Op` is added to each of the others.
constexpr std::uint32_t operation_bits = 0x7;
constexpr std::uint32_t accumulate_operation = 2;
constexpr std::uint32_t reduce_operation = 5;
constexpr std::uint32_t attached_bit = 0x8;
constexpr std::uint32_t conditional_bit = 0x10;
constexpr std::uint32_t hash_bits = 0x7fffffe0;

std::string name_call(std::uint32_t signature) {
  const std::uint32_t operation = signature & operation_bits;
  const auto with_op = [&](const char* call, std::uint32_t first) {
    return concat(call, " with ", name_of(static_cast<Op>(operation - first)));
  };
  std::string name = "exchange";
  if (operation >= reduce_operation) {
    name = with_op("allreduce", reduce_operation);
  } else if (operation >= accumulate_operation) {
    name = with_op("accumulate", accumulate_operation);
  }
  return concat(name, (signature & attached_bit) != 0 ? " (attached)" : "",
                (signature & conditional_bit) != 0 ? " (in a conditional graph node)" : "");
}

}  // namespace

std::uint32_t signature_for(std::optional<Op> accumulates, std::uint64_t hash,
                            std::uint64_t attachment) {
  return (accumulates ? accumulate_operation + static_cast<std::uint32_t>(*accumulates) : 1) |
         (attachment != 0 ? attached_bit : 0) |
         (static_cast<std::uint32_t>(scramble(scramble(hash) + attachment)) & hash_bits);
}

std::uint32_t signature_of_reduction(Op op, std::uint64_t hash) {
  return (reduce_operation + static_cast<std::uint32_t>(op)) |
         (static_cast<std::uint32_t>(scramble(hash)) & hash_bits);
}

std::uint32_t in_conditional_body(std::uint32_t signature) { return signature | conditional_bit; }

void add_wording(CallSequence& sequence, bool is_redistribution) {
  const std::string advice = " To compare their calls, set HALOLINK_CHECK_CALLS=on.";
  sequence.name_call = name_call;
  if (sequence.id == CallSequence::reduction_id) {
    sequence.name = "the Communicator";
    sequence.subject = "allreduce";
    sequence.owner = "its Communicator";
    sequence.differences = "another count or type";
    sequence.rule = "All ranks must use the same count, type and operation." + advice;
  } else {
    sequence.name = concat("plan ", sequence.id - CallSequence::first_plan_id);
    sequence.subject =
        (is_redistribution ? "the redistribution of " : "the halo exchange of ") + sequence.name;
    if (is_redistribution) sequence.name_call = [](std::uint32_t /*signature*/) { return "copy"; };
    sequence.owner = "the plan";
    sequence.differences = "other fields, depths or attached arrays";
    sequence.rule = "All ranks must use the same subset, operation and attached set." + advice;
  }
}

const char* name_of(Op op) {
  if (op == Op::sum) return "sum";
  return op == Op::min ? "min" : "max";
}

}  // namespace halolink::plan
