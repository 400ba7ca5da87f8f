#pragma once

#include "core/non_copyable.hpp"
#include "core/region.hpp"
#include "halo/field.hpp"
#include "transport/comm_context.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace halolink::halo {

/// What one element holds before an exchange of labelled arrays, and must hold after it. A label
/// stands for a global index; no label stands for junk.
struct Expectation {
  std::size_t box = 0;
  Point point{};  ///< From the first owned element.
  std::int64_t component = 0;
  std::optional<std::uint64_t> before;
  std::optional<std::uint64_t> after;
  int copies = 1;  ///< How many ranks' values are summed in `after`.
  /// By axis, the rules that then change that value, or null.
  std::array<const WallRule*, max_axes> walls{};
};

using Expect = std::function<void(const Expectation&)>;

/// What a `Halo` needs of a grid or a map. Immutable.
class Domain : NonCopyable {
 public:
  Domain(std::shared_ptr<CommContext> context, std::vector<Box> boxes)
      : context_(std::move(context)), number_(context_->next_domain()), boxes_(std::move(boxes)) {}
  virtual ~Domain() = default;

  const std::shared_ptr<CommContext>& context() const { return context_; }
  int rank() const { return context_->all().rank(); }
  /// The same on all ranks.
  std::uint64_t number() const { return number_; }

  /// This rank's cells. For a map, one box of all its entries.
  const std::vector<Box>& boxes() const { return boxes_; }
  bool owns_nothing() const {
    return std::all_of(boxes_.begin(), boxes_.end(), [](const Box& box) { return box.empty(); });
  }
  /// The place of the box that a caller has named, or has left out because there is no choice.
  /// Empty if the rank has none. Otherwise it throws.
  std::optional<std::size_t> choose_box(const char* caller, std::optional<Integer> box) const {
    if (box && box->value >= 0 && static_cast<std::size_t>(box->value) < boxes_.size()) {
      return box->value;
    }
    if (box) fail(caller, ": there is no box ", box->value, ". This rank has ", boxes_.size(), ".");
    if (boxes_.size() > 1) {
      fail(caller, ": this rank has ", boxes_.size(), " boxes. Name one, or use Grid::boxes.");
    }
    return boxes_.empty() ? std::nullopt : std::optional<std::size_t>(0);
  }

  /// Null for a map.
  virtual const Decomposition* grid() const = 0;
  bool is_grid() const { return grid() != nullptr; }
  int axes() const { return is_grid() ? grid()->axes : 1; }

  /// The exchange of these fields.
  virtual Pattern pattern(const Fields& fields) const = 0;
  /// The same for some of the fields of `whole`, or for less of them, with all of its peers.
  virtual Pattern part_of(const Pattern& whole, const Fields& fields) const = 0;
  /// The accumulation that is the reverse of `exchange`.
  virtual Pattern reverse(const Pattern& exchange, const Fields& fields) const = 0;

  /// Collective. Calls `expect` for each element, by reasoning that owes nothing to `pattern`.
  virtual void for_each_expectation(const Field& field, const Expect& expect) const = 0;

 private:
  std::shared_ptr<CommContext> context_;
  std::uint64_t number_;
  std::vector<Box> boxes_;
};

}  // namespace halolink::halo
