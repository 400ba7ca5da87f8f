#include "plan/signature.hpp"

#include "core/error.hpp"
#include "core/numbers.hpp"

namespace halolink::plan {
namespace {

/// 1 for an exchange, so that no signature is 0, and from 2 up for an `Op`.
constexpr std::uint32_t operation_bits = 0x7;
constexpr std::uint32_t attached_bit = 0x8;
constexpr std::uint32_t conditional_bit = 0x10;
constexpr std::uint32_t hash_bits = 0x7fffffe0;

}  // namespace

std::uint32_t signature_for(std::optional<Op> accumulates, std::uint64_t hash,
                            std::uint64_t attachment) {
  return (accumulates ? 2 + static_cast<std::uint32_t>(*accumulates) : 1) |
         (attachment != 0 ? attached_bit : 0) |
         (static_cast<std::uint32_t>(scramble(scramble(hash) + attachment)) & hash_bits);
}

std::uint32_t in_conditional_body(std::uint32_t signature) { return signature | conditional_bit; }

std::string name_call(std::uint32_t signature) {
  const std::uint32_t operation = signature & operation_bits;
  return concat(operation < 2 ? "exchange"
                              : concat("accumulate with ", name_of(static_cast<Op>(operation - 2))),
                (signature & attached_bit) != 0 ? " (attached)" : "",
                (signature & conditional_bit) != 0 ? " (in a conditional graph node)" : "");
}

const char* name_of(Op op) {
  if (op == Op::sum) return "sum";
  return op == Op::min ? "min" : "max";
}

}  // namespace halolink::plan
