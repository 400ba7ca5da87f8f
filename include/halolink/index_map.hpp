#pragma once

#include <halolink/export.h>
#include <halolink/communicator.hpp>
#include <halolink/element.hpp>
#include <halolink/integers.hpp>
#include <halolink/layout.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <vector>

namespace halolink {

namespace detail {
struct MapState;
}

/// Indices into a rank's array, counted from 0: a list in braces, a `std::vector` or at a
/// pointer, or a range.
class Entries {
 public:
  /// No entries.
  Entries() = default;
  /// These copy the list. `IndexMap::adopt` checks its entries.
  Entries(std::initializer_list<Integer> list) : state_{list} {}
  template <class T>
  Entries(const std::vector<T>& list) : state_{list} {}
  template <class T>
  Entries(const T* list, Integer count) {
    if (count.value < 0) {
      state_.count = count.value;  // It is refused as a range would be.
    } else {
      state_.list = Integers::copy_of(list, static_cast<std::size_t>(count.value));
    }
  }

  /// `count` entries from `first` on. It takes no memory, however long it is.
  static Entries range(Integer first, Integer count) {
    Entries entries;
    entries.state_.first = first.value;
    entries.state_.count = count.value;
    return entries;
  }

 private:
  friend struct detail::Access;
  struct State {
    Integers list;
    std::int64_t first = 0;
    std::int64_t count = 0;
  };
  State state_;
};

/// What this rank exchanges with one rank, which may be itself. The i-th entry that one end sends
/// lands in the i-th that the other receives.
struct Neighbour {
  int rank = 0;     ///< `MPI_PROC_NULL` is ignored. Any other may be listed once.
  Entries send;     ///< As many as that rank's `receive`.
  Entries receive;  ///< As many as that rank's `send`.
};

/// Records which entries of an unstructured array are copies of others. A rank must have fewer
/// than 2^32 entries. Copies of a map refer to the same object. If one rank's input is wrong, or it
/// runs out of memory, set-up throws on every rank.
class HALOLINK_API IndexMap {
 public:
  /// No map yet. Calls throw until one is assigned to it.
  IndexMap() = default;

  /// From 64-bit global ids in storage order: the owned entries, then the ghosts. Each id has one
  /// owner, which the library finds. A ghost may repeat, or be an id that this rank owns.
  /// Collective; no rank ever holds more than about its share of the ids.
  IndexMap(const Communicator& comm, const Integers& owned, const Integers& ghosts);

  /// Keeps the application's own lists, for an array of `size` entries. Collective.
  ///
  /// Lists may be empty, one-way, or repeat entries. Sends read the values from before the
  /// exchange. An entry that is received more than once keeps the value from the highest rank, and
  /// from the last place in that rank's list.
  static IndexMap adopt(const Communicator& comm, Integer size,
                        const std::vector<Neighbour>& neighbours);

  /// Entries in this rank's array.
  std::size_t size() const;
  /// For each entry, the rank from which an exchange fills it, or this rank if none does. Ghosts
  /// that are sorted by their owner travel fastest. Local.
  std::vector<int> owners() const;

  /// Describes an array in which each entry has `components` adjacent values. Local.
  template <class T>
  Layout layout(Integer components = 1) const {
    return dense_layout(Element::of<T>()).with_components(components, Components::interleaved);
  }

 private:
  friend struct detail::Access;
  Layout dense_layout(Element element) const;

  std::shared_ptr<const detail::MapState> state_;
};

}  // namespace halolink
