#pragma once

// Reads containers and views by the members that they have, so that halolink needs no header of
// `std::mdspan` or Kokkos. In each group, the overload with the highest `Preference` comes first.

#include <cstddef>

namespace halolink::detail {

template <int Level>
struct Preference : Preference<Level - 1> {};
template <>
struct Preference<0> {};
using Preferred = Preference<2>;

template <class View>
auto data_of(View& view, Preference<1> /*unused*/) -> decltype(view.data()) {
  return view.data();
}
template <class View>
auto data_of(View& view, Preference<0> /*unused*/) -> decltype(+view.data_handle()) {
  return view.data_handle();
}

/// The elements from the first to the last, with any padding between them.
template <class View>
auto span_of(const View& view, Preference<2> /*unused*/)
    -> decltype(static_cast<std::size_t>(view.mapping().required_span_size())) {
  return static_cast<std::size_t>(view.mapping().required_span_size());
}
template <class View>
auto span_of(const View& view, Preference<1> /*unused*/)
    -> decltype(static_cast<std::size_t>(view.span())) {
  return static_cast<std::size_t>(view.span());
}
template <class View>
auto span_of(const View& view, Preference<0> /*unused*/)
    -> decltype(static_cast<std::size_t>(view.size())) {
  return static_cast<std::size_t>(view.size());
}

template <class View>
auto rank_of(const View& view, Preference<1> /*unused*/)
    -> decltype(static_cast<int>(view.rank())) {
  return static_cast<int>(view.rank());
}
template <class View>
int rank_of(const View& /*view*/, Preference<0> /*unused*/) {
  return static_cast<int>(View::rank);
}

}  // namespace halolink::detail
