#pragma once

// What the C interface's opaque handles hold.

#include "bindings/untyped.hpp"

#include <halolink.h>
#include <halolink/halolink.hpp>

#include <cstddef>
#include <vector>

namespace halolink::c {

/// What a plan expects of one field's arrays.
struct FieldArrays {
  halolink_type type;
  std::vector<std::size_t> sizes;  ///< For each box.
};

}  // namespace halolink::c

// NOLINTBEGIN(readability-identifier-naming): the names are C's.

struct halolink_environment {
  halolink::Environment value;
};

struct halolink_communicator {
  halolink::Communicator value;
};

struct halolink_request {
  halolink::Request value;
};

struct halolink_pool {
  halolink::Pool value;
};

struct halolink_buffer {
  halolink::detail::Storage storage;
  std::size_t element_size;
  bool pinned;
};

struct halolink_grid {
  halolink::Grid value;
};

struct halolink_index_map {
  halolink::IndexMap value;
};

struct halolink_layout {
  halolink::Layout value;
  halolink_type type;
};

struct halolink_halo {
  halolink::Halo value;
  std::vector<halolink::c::FieldArrays> fields;
};

struct halolink_redistribution {
  halolink::Redistribution value;
  halolink::c::FieldArrays source;
  halolink::c::FieldArrays target;
};

// NOLINTEND(readability-identifier-naming)
