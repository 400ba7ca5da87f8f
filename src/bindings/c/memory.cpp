#include "bindings/c/handles.hpp"
#include "bindings/c/values.hpp"

using namespace halolink;
using namespace halolink::c;

int halolink_process_memory_use(halolink_memory_use* use) {
  return GUARDED(ARG(use) = memory_use_of(memory_use()));
}

int halolink_pool_create(const halolink_communicator* comm, const char* size,
                         halolink_pool** pool) {
  return CREATED(pool, Pool(ARG(comm).value, &ARG(size)));
}

void halolink_pool_destroy(halolink_pool* pool) { delete pool; }

int halolink_pool_size(const halolink_pool* pool, size_t* bytes) {
  return GUARDED(ARG(bytes) = ARG(pool).value.size());
}

int halolink_pool_in_use(const halolink_pool* pool, size_t* bytes) {
  return GUARDED(ARG(bytes) = ARG(pool).value.in_use());
}

int halolink_buffer_create(const halolink_communicator* comm, size_t count, halolink_type type,
                           halolink_buffer** buffer) {
  return guarded_create(__func__, buffer, [&](const Call& call) {
    const std::size_t size = element_of(call, type).size;
    return halolink_buffer{{ARG(comm).value, count, size, false}, size, false};
  });
}

int halolink_buffer_create_pinned(const halolink_communicator* comm, size_t count,
                                  halolink_type type, halolink_buffer** buffer) {
  return guarded_create(__func__, buffer, [&](const Call& call) {
    const std::size_t size = element_of(call, type).size;
    return halolink_buffer{{ARG(comm).value, count, size, true}, size, true};
  });
}

int halolink_buffer_create_pooled(const halolink_pool* pool, size_t count, halolink_type type,
                                  halolink_stream stream, halolink_buffer** buffer) {
  return guarded_create(__func__, buffer, [&](const Call& call) {
    const std::size_t size = element_of(call, type).size;
    return halolink_buffer{{ARG(pool).value, count, size, stream}, size, false};
  });
}

void halolink_buffer_destroy(halolink_buffer* buffer) { delete buffer; }

int halolink_buffer_data(const halolink_buffer* buffer, void** data) {
  return GUARDED(ARG(data) = ARG(buffer).storage.data());
}

int halolink_buffer_size(const halolink_buffer* buffer, size_t* count) {
  return guarded(__func__, [&](const Call& call) {
    const halolink_buffer& array = ARG(buffer);
    ARG(count) = array.storage.bytes() / array.element_size;
  });
}

int halolink_buffer_on_device(const halolink_buffer* buffer, int* on_device) {
  return guarded(__func__, [&](const Call& call) {
    const halolink_buffer& array = ARG(buffer);
    ARG(on_device) = array.storage.on_device() && !array.pinned ? 1 : 0;
  });
}

int halolink_buffer_set_stream(halolink_buffer* buffer, halolink_stream stream) {
  return GUARDED(ARG(buffer).storage.set_stream(stream));
}

int halolink_buffer_copy_from(halolink_buffer* buffer, const void* source, halolink_stream stream) {
  return guarded(__func__, [&](const Call& call) {
    const detail::Storage& storage = ARG(buffer).storage;
    storage.copy(storage.data(), source, stream);
  });
}

int halolink_buffer_copy_to(const halolink_buffer* buffer, void* destination,
                            halolink_stream stream) {
  return guarded(__func__, [&](const Call& call) {
    const detail::Storage& storage = ARG(buffer).storage;
    storage.copy(destination, storage.data(), stream);
  });
}
