#ifndef HALOLINK_H
#define HALOLINK_H

/* The whole C interface, in C99. Each function follows the same rules for streams, order and
 * what is collective as the C++ call with the corresponding name.
 *
 * - A function that returns `int` returns a `halolink_result`. If it fails it leaves its outputs
 *   alone, except that a handle that it was to create is NULL.
 * - A handle shares ownership of what it was built from, so handles may be destroyed in any order.
 *   Destroying is local, and destroying NULL does nothing.
 * - Text and lists that a function hands out belong to the library. They last until the same thread
 *   calls that function again.
 * - A struct whose first member is `size` may gain members at its end. Start it from its `_INIT`
 *   macro, in which every other member is 0 and means "unset". */

#include <halolink/export.h>

#include <mpi.h>

#include <stddef.h>
#include <stdint.h>

struct CUstream_st;

#ifdef __cplusplus
extern "C" {
#endif

/* Errors ------------------------------------------------------------------------------------- */

enum halolink_result {
  HALOLINK_SUCCESS = 0,
  HALOLINK_ERROR = 1,          /* What C++ throws as `halolink::Error`. */
  HALOLINK_ERROR_ARGUMENT = 2, /* A null handle, output or list, or a malformed type or struct. */
  HALOLINK_ERROR_MEMORY = 3,   /* Out of host memory. */
  HALOLINK_ERROR_OTHER = 4
};

/* The text of the calling thread's latest error, or "" if it has had none. */
HALOLINK_API const char* halolink_last_error(void);

/* Values ------------------------------------------------------------------------------------- */

/* A `cudaStream_t`. NULL is the legacy default stream. */
typedef struct CUstream_st* halolink_stream;

/* The type of an array's elements: eight times their size, plus their kind. */
typedef int64_t halolink_type;
#define HALOLINK_OPAQUE(bytes) (8 * (halolink_type)(bytes))
#define HALOLINK_SIGNED(bytes) (HALOLINK_OPAQUE(bytes) + 1)
#define HALOLINK_UNSIGNED(bytes) (HALOLINK_OPAQUE(bytes) + 2)
#define HALOLINK_REAL(bytes) (HALOLINK_OPAQUE(bytes) + 3)
#define HALOLINK_COMPLEX(bytes) (HALOLINK_OPAQUE(bytes) + 4)
#define HALOLINK_BYTE HALOLINK_OPAQUE(1)
#define HALOLINK_INT HALOLINK_SIGNED(sizeof(int))
#define HALOLINK_FLOAT HALOLINK_REAL(sizeof(float))
#define HALOLINK_DOUBLE HALOLINK_REAL(sizeof(double))

/* The path that data takes to a peer. */
enum halolink_route {
  HALOLINK_ROUTE_IPC = 1,
  HALOLINK_ROUTE_GPUDIRECT,
  HALOLINK_ROUTE_SHARED,
  HALOLINK_ROUTE_STAGED,
  HALOLINK_ROUTE_SELF,
  HALOLINK_ROUTE_NCCL
};

/* The route's name as `HALOLINK_ROUTES` spells it. The text is never freed. */
HALOLINK_API const char* halolink_route_name(int route);

/* Bytes that the library holds. */
typedef struct halolink_memory_use {
  size_t device;
  size_t host;
} halolink_memory_use;

/* All that this process holds through halolink. Local. */
HALOLINK_API int halolink_process_memory_use(halolink_memory_use* use);

/* Settings ----------------------------------------------------------------------------------- */

/* Where a setting is only on or off, `HALOLINK_AUTO` leaves it unset. */
enum halolink_switch { HALOLINK_ON = 1, HALOLINK_OFF, HALOLINK_AUTO };
enum halolink_log {
  HALOLINK_LOG_OFF = 1,
  HALOLINK_LOG_WARN,
  HALOLINK_LOG_INFO,
  HALOLINK_LOG_DEBUG
};
enum halolink_memory { HALOLINK_MEMORY_AUTO = 1, HALOLINK_MEMORY_DEVICE, HALOLINK_MEMORY_HOST };
enum halolink_device_policy {
  HALOLINK_DEVICE_NEAREST = 1,
  HALOLINK_DEVICE_ROUND_ROBIN,
  HALOLINK_DEVICE_BLOCK,
  HALOLINK_DEVICE_KEEP
};

/* Run-time settings. A member that is unset follows its `HALOLINK_*` variable, or the default.
 * A NULL pointer to options leaves all unset. */
typedef struct halolink_options {
  size_t size;
  const int* routes; /* `halolink_route`s, in order of preference. */
  size_t route_count;
  const int* devices; /* A CUDA ordinal for each local rank, in place of `device`. */
  size_t device_count;
  size_t staging;     /* Bytes. */
  double timeout;     /* Seconds. `INFINITY` is no limit, whatever the variable says. */
  int cuda_aware_mpi; /* A `halolink_switch`, as are the next five. */
  int stream_waits;
  int check_calls;
  int tune;
  int bind;
  int early_device;
  int log;    /* A `halolink_log`. */
  int memory; /* A `halolink_memory`. */
  int device; /* A `halolink_device_policy`. */
  int pretend_nodes;
} halolink_options;
#define HALOLINK_OPTIONS_INIT \
  { sizeof(halolink_options), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 }

/* Placement ---------------------------------------------------------------------------------- */

/* Where a rank runs, which GPU it was given, and why. It may gain members at its end. */
typedef struct halolink_placement {
  const char* host;
  const char* device_name;
  const char* uuid;
  const char* pci;
  const char* network_device;
  const char* reason;
  const int* cpus;
  size_t cpu_count;
  int local_rank;
  int local_size;
  int device;    /* The CUDA ordinal, or -1 without a GPU. */
  int numa_node; /* The GPU's, or -1 if the system does not say. */
  int ranks_on_device;
} halolink_placement;

/* Picks this rank's GPU and makes it current. Collective. `placement` may be NULL. */
HALOLINK_API int halolink_select_device(MPI_Comm comm, const halolink_options* options,
                                        const halolink_placement** placement);
/* The same before `MPI_Init`, from the launcher's variables. Local. */
HALOLINK_API int halolink_select_device_early(const halolink_options* options,
                                              const halolink_placement** placement);

typedef struct halolink_environment halolink_environment;

/* Starts MPI, unless it runs, and picks this rank's GPU. Collective over `MPI_COMM_WORLD`. `argc`
 * and `argv` may be NULL. */
HALOLINK_API int halolink_environment_create(int* argc, char*** argv,
                                             const halolink_options* options,
                                             halolink_environment** environment);
/* The GPU that was picked for this rank, and why. */
HALOLINK_API int halolink_environment_placement(const halolink_environment* environment,
                                                const halolink_placement** placement);
/* Finalizes MPI if this handle started it. A rank that has failed should call `MPI_Abort`. */
HALOLINK_API void halolink_environment_destroy(halolink_environment* environment);

/* Communicators ------------------------------------------------------------------------------ */

typedef struct halolink_communicator halolink_communicator;

/* Collective. Uses the calling thread's current GPU, if any, and chooses a route to each rank. */
HALOLINK_API int halolink_communicator_create(MPI_Comm mpi_comm, const halolink_options* options,
                                              halolink_communicator** comm);
HALOLINK_API void halolink_communicator_destroy(halolink_communicator* comm);

/* As in MPI. */
HALOLINK_API int halolink_communicator_rank(const halolink_communicator* comm, int* rank);
HALOLINK_API int halolink_communicator_size(const halolink_communicator* comm, int* size);
/* The CUDA ordinal of this rank's GPU, or -1 if the communicator serves host arrays only. */
HALOLINK_API int halolink_communicator_device(const halolink_communicator* comm, int* device);
/* Whether this rank hands device pointers to MPI, and why. `reason` may be NULL. */
HALOLINK_API int halolink_communicator_cuda_awareness(const halolink_communicator* comm, int* aware,
                                                      const char** reason);

/* Sends of device arrays, halos of device arrays, or anything with a host array. */
enum halolink_traffic { HALOLINK_TRAFFIC_SEND = 1, HALOLINK_TRAFFIC_HALO, HALOLINK_TRAFFIC_HOST };

/* The route to `peer`. `passed_over`, which may be NULL, gets a line "route: reason" for each
 * better one. Local. */
HALOLINK_API int halolink_communicator_route(const halolink_communicator* comm, int peer,
                                             int traffic, int* route, const char** passed_over);

/* Reduction ---------------------------------------------------------------------------------- */

enum halolink_op { HALOLINK_SUM = 1, HALOLINK_MIN, HALOLINK_MAX };

/* Collective, and ordered with the calls of plans. Sets `out[i]` to `in[i]` of all ranks, combined
 * by `op`, which is a `halolink_op`. The arrays may be in any memory, and may be the same. With
 * `out` on the device, later work on `stream` sees the result. With `out` on the host, it returns
 * when done. Every rank gets the same bits, as does every run with the same ranks on the same
 * nodes. */
HALOLINK_API int halolink_allreduce(const halolink_communicator* comm, const void* in, void* out,
                                    size_t count, halolink_type type, int op,
                                    halolink_stream stream);
/* Whether this rank can capture it in a CUDA graph, for device arrays. */
HALOLINK_API int halolink_allreduce_is_capturable(const halolink_communicator* comm,
                                                  int* capturable);
/* Waits for the work on `stream`. Meanwhile it advances MPI's requests and halolink's, and on a
 * rank without a spare core it runs the transfers of graphs. Local. */
HALOLINK_API int halolink_synchronize(const halolink_communicator* comm, halolink_stream stream);

/* Send and receive --------------------------------------------------------------------------- */

/* Describes a message. Every pointer to one may be NULL. */
typedef struct halolink_status {
  int source;
  int tag;
  size_t count; /* In elements of the call's type. */
} halolink_status;

/* A send or receive in flight. NULL stands for one that is complete. */
typedef struct halolink_request halolink_request;

/* Returns when `data` may be reused. It may block until the message is matched. */
HALOLINK_API int halolink_send(const halolink_communicator* comm, const void* data, size_t count,
                               halolink_type type, int dest, int tag, halolink_stream stream);
/* Returns when every stream sees the data. Takes MPI's wildcards and `MPI_PROC_NULL`. A message
 * longer than `capacity`, or of another number type, is dropped, and is an error. Opaque types and
 * integers of one byte match any type, and a complex type matches the type of its parts. */
HALOLINK_API int halolink_recv(const halolink_communicator* comm, void* data, size_t capacity,
                               halolink_type type, int source, int tag, halolink_stream stream,
                               halolink_status* status);
/* These start a send or a receive. Do not touch the array until the request has ended. */
HALOLINK_API int halolink_isend(const halolink_communicator* comm, const void* data, size_t count,
                                halolink_type type, int dest, int tag, halolink_stream stream,
                                halolink_request** request);
HALOLINK_API int halolink_irecv(const halolink_communicator* comm, void* data, size_t capacity,
                                halolink_type type, int source, int tag, halolink_stream stream,
                                halolink_request** request);
/* Both at once, as `MPI_Sendrecv`. The arrays must not overlap. */
HALOLINK_API int halolink_sendrecv(const halolink_communicator* comm, const void* send_data,
                                   size_t count, halolink_type send_type, int dest, int send_tag,
                                   void* recv_data, size_t capacity, halolink_type recv_type,
                                   int source, int recv_tag, halolink_stream stream,
                                   halolink_status* status);
/* Waits for a matching message, and describes it without receiving it. */
HALOLINK_API int halolink_probe(const halolink_communicator* comm, halolink_type type, int source,
                                int tag, halolink_status* status);
/* The same, but sets `found` to 0 instead of blocking. */
HALOLINK_API int halolink_iprobe(const halolink_communicator* comm, halolink_type type, int source,
                                 int tag, int* found, halolink_status* status);

/* A request that ends in one of these, even with an error, is freed and set to NULL. */

/* Blocks until done. */
HALOLINK_API int halolink_wait(halolink_request** request, halolink_status* status);
/* The same, but sets `done` to 0 instead of blocking. */
HALOLINK_API int halolink_test(halolink_request** request, int* done, halolink_status* status);
/* Waits for all. If some fail, it reports the first error after all have ended. */
HALOLINK_API int halolink_wait_all(halolink_request** requests, size_t count,
                                   halolink_status* statuses);
/* Waits for one that is not NULL. `index` is `count` if all are. */
HALOLINK_API int halolink_wait_any(halolink_request** requests, size_t count, size_t* index,
                                   halolink_status* status);

/* Memory ------------------------------------------------------------------------------------- */

/* Device memory that is reserved once, and that the node's peers map. */
typedef struct halolink_pool halolink_pool;

/* Collective. `size` is text such as "1048576", "30GB", "512 MiB" or "80%". */
HALOLINK_API int halolink_pool_create(const halolink_communicator* comm, const char* size,
                                      halolink_pool** pool);
HALOLINK_API void halolink_pool_destroy(halolink_pool* pool);
/* Bytes reserved, and bytes in live buffers. */
HALOLINK_API int halolink_pool_size(const halolink_pool* pool, size_t* bytes);
HALOLINK_API int halolink_pool_in_use(const halolink_pool* pool, size_t* bytes);

/* An uninitialised array. It is only a convenience. All its calls are local. */
typedef struct halolink_buffer halolink_buffer;

/* Device memory, or host memory where the communicator has no GPU. */
HALOLINK_API int halolink_buffer_create(const halolink_communicator* comm, size_t count,
                                        halolink_type type, halolink_buffer** buffer);
/* Host memory, page-locked where the communicator has a GPU. */
HALOLINK_API int halolink_buffer_create_pinned(const halolink_communicator* comm, size_t count,
                                               halolink_type type, halolink_buffer** buffer);
/* From a pool, for work on `stream`, which must outlive the buffer. */
HALOLINK_API int halolink_buffer_create_pooled(const halolink_pool* pool, size_t count,
                                               halolink_type type, halolink_stream stream,
                                               halolink_buffer** buffer);
HALOLINK_API void halolink_buffer_destroy(halolink_buffer* buffer);

/* Its first element, how many it has, and whether they are in device memory. */
HALOLINK_API int halolink_buffer_data(const halolink_buffer* buffer, void** data);
HALOLINK_API int halolink_buffer_size(const halolink_buffer* buffer, size_t* count);
HALOLINK_API int halolink_buffer_on_device(const halolink_buffer* buffer, int* on_device);
/* Call this if a pooled buffer is last used on another stream than it was created for. */
HALOLINK_API int halolink_buffer_set_stream(halolink_buffer* buffer, halolink_stream stream);
/* These copy the whole buffer after the work queued on `stream`, and return when done. */
HALOLINK_API int halolink_buffer_copy_from(halolink_buffer* buffer, const void* source,
                                           halolink_stream stream);
HALOLINK_API int halolink_buffer_copy_to(const halolink_buffer* buffer, void* destination,
                                         halolink_stream stream);

/* Grids -------------------------------------------------------------------------------------- */

#define HALOLINK_MAX_AXES 4

/* The cells from `low` up to, but not including, `high`. Unused axes run from 0 to 1. */
typedef struct halolink_box {
  int64_t low[HALOLINK_MAX_AXES];
  int64_t high[HALOLINK_MAX_AXES];
} halolink_box;

/* Widths below and above the owned cells. Those of unused axes are ignored. */
typedef struct halolink_ghosts {
  int64_t low[HALOLINK_MAX_AXES];
  int64_t high[HALOLINK_MAX_AXES];
} halolink_ghosts;

/* The same width all round. */
HALOLINK_API halolink_ghosts halolink_ghosts_all(int64_t width);

/* An end of an axis. */
enum halolink_side { HALOLINK_SIDE_LOW = 1, HALOLINK_SIDE_HIGH, HALOLINK_SIDE_BOTH };

/* In place of the index of a box, on a rank that does not have several. */
#define HALOLINK_ONLY_BOX (-1)

/* A structured grid, of which each rank owns a box, or several. Its lists of numbers have an entry
 * for each axis. */
typedef struct halolink_grid halolink_grid;

typedef struct halolink_grid_options {
  size_t size;
  int64_t blocks[HALOLINK_MAX_AXES]; /* Along each axis; 0 leaves it to the library. */
} halolink_grid_options;
#define HALOLINK_GRID_OPTIONS_INIT       \
  {                                      \
    sizeof(halolink_grid_options), { 0 } \
  }

/* Splits `cells` over the ranks. Collective. `options` may be NULL. */
HALOLINK_API int halolink_grid_create(const halolink_communicator* comm, int axes,
                                      const int64_t* cells, const int* periodic,
                                      const halolink_grid_options* options, halolink_grid** grid);
/* Keeps the application's own split: each rank gives the box that it owns. Collective. */
HALOLINK_API int halolink_grid_adopt(const halolink_communicator* comm, int axes,
                                     const int64_t* offset, const int64_t* extent,
                                     const int* periodic, halolink_grid** grid);
/* The same for a communicator that was built on an MPI Cartesian one. Collective. */
HALOLINK_API int halolink_grid_adopt_cartesian(const halolink_communicator* comm, int axes,
                                               const int64_t* extent, halolink_grid** grid);
/* Each rank gives any number of boxes, in global indices. Cells in no box are holes. Collective. */
HALOLINK_API int halolink_grid_adopt_boxes(const halolink_communicator* comm, int axes,
                                           const int64_t* cells, const halolink_box* boxes,
                                           size_t count, const int* periodic, halolink_grid** grid);
HALOLINK_API void halolink_grid_destroy(halolink_grid* grid);

/* The number of axes. Then, along one axis: the cells of the whole grid, the cells that this rank
 * owns, and the global index of the first that it owns. */
HALOLINK_API int halolink_grid_axes(const halolink_grid* grid, int* axes);
HALOLINK_API int halolink_grid_cells(const halolink_grid* grid, int axis, int64_t* cells);
HALOLINK_API int halolink_grid_extent(const halolink_grid* grid, int axis, int64_t* extent);
HALOLINK_API int halolink_grid_offset(const halolink_grid* grid, int axis, int64_t* offset);
/* The owned cells whose stencil reads no ghost, counted from the first owned cell. */
HALOLINK_API int halolink_grid_interior(const halolink_grid* grid, halolink_ghosts radius,
                                        halolink_box* box);
/* The other owned cells, as boxes that do not overlap. */
HALOLINK_API int halolink_grid_boundary(const halolink_grid* grid, halolink_ghosts radius,
                                        const halolink_box** boxes, size_t* count);

/* This rank's boxes, in global indices. */
HALOLINK_API int halolink_grid_boxes(const halolink_grid* grid, const halolink_box** boxes,
                                     size_t* count);
/* The interior and the boundary of the box with this `index`, counted from its first cell. */
HALOLINK_API int halolink_grid_interior_of(const halolink_grid* grid, int64_t index,
                                           halolink_ghosts radius, halolink_box* box);
HALOLINK_API int halolink_grid_boundary_of(const halolink_grid* grid, int64_t index,
                                           halolink_ghosts radius, const halolink_box** boxes,
                                           size_t* count);
/* Those of its `ghosts` that lie beyond the wall at one `halolink_side` of `axis`. */
HALOLINK_API int halolink_grid_beyond_wall(const halolink_grid* grid, int64_t index, int axis,
                                           int side, halolink_ghosts ghosts, halolink_box* box);

/* Index maps --------------------------------------------------------------------------------- */

/* The entries of an unstructured array, and which are copies of which. */
typedef struct halolink_index_map halolink_index_map;

/* `count` indices into a rank's array, counted from 0. They are those in `list`, or if that is
 * NULL, consecutive ones from `first` on. */
typedef struct halolink_entries {
  const int64_t* list;
  int64_t first;
  size_t count;
} halolink_entries;

/* The i-th entry that one end sends lands in the i-th that the other receives. */
typedef struct halolink_neighbour {
  int rank;
  halolink_entries send;
  halolink_entries receive;
} halolink_neighbour;

/* From global ids in storage order. Each id has one owner, which the library finds. Collective. */
HALOLINK_API int halolink_index_map_create(const halolink_communicator* comm, const int64_t* owned,
                                           size_t owned_count, const int64_t* ghosts,
                                           size_t ghost_count, halolink_index_map** map);
/* Keeps the application's own lists, for an array of `size` entries. Collective. */
HALOLINK_API int halolink_index_map_adopt(const halolink_communicator* comm, int64_t size,
                                          const halolink_neighbour* neighbours,
                                          size_t neighbour_count, halolink_index_map** map);
HALOLINK_API void halolink_index_map_destroy(halolink_index_map* map);
/* Entries in this rank's array. */
HALOLINK_API int halolink_index_map_size(const halolink_index_map* map, size_t* size);
/* For each of them, the rank from which an exchange fills it, or this rank if none does. */
HALOLINK_API int halolink_index_map_owners(const halolink_index_map* map, const int** owners);

/* Layouts ------------------------------------------------------------------------------------ */

/* How one field lies in this rank's memory, and which of its ghosts are filled. All calls are
 * local. A `set` call changes this handle, but no plan that was already built from it. */
typedef struct halolink_layout halolink_layout;

enum halolink_components { HALOLINK_INTERLEAVED = 1, HALOLINK_PLANAR };
enum halolink_shared_planes {
  HALOLINK_SHARED_LEAVE = 1,
  HALOLINK_SHARED_FROM_UPPER,
  HALOLINK_SHARED_FROM_LOWER,
  HALOLINK_SHARED_SUM
};

enum halolink_wall_kind {
  HALOLINK_WALL_MIRROR = 1,
  HALOLINK_WALL_ODD,
  HALOLINK_WALL_EDGE,
  HALOLINK_WALL_CONSTANT
};

/* A rule that fills the ghosts beyond a wall. Members that do not apply are 0. */
typedef struct halolink_wall {
  int kind;           /* A `halolink_wall_kind`. */
  const void* value;  /* For odd and constant walls. NULL stands for zero. */
  halolink_type type; /* Of `value`, if it is not the layout's. */
  int64_t shift;      /* For mirror and odd walls: cells by which images lie further in. */
} halolink_wall;

#define HALOLINK_ALL_COMPONENTS (-1)

/* A dense array, axis 0 fastest, of the owned cells with `ghosts` around them. */
HALOLINK_API int halolink_grid_layout(const halolink_grid* grid, halolink_type type,
                                      halolink_ghosts ghosts, halolink_layout** layout);
/* An array in which each entry has `components` adjacent values. */
HALOLINK_API int halolink_index_map_layout(const halolink_index_map* map, halolink_type type,
                                           int64_t components, halolink_layout** layout);
/* A copy that can be changed without affecting the original. */
HALOLINK_API int halolink_layout_copy(const halolink_layout* original, halolink_layout** layout);
HALOLINK_API void halolink_layout_destroy(halolink_layout* layout);
/* Elements to allocate. */
HALOLINK_API int halolink_layout_size(const halolink_layout* layout, size_t* size);
/* The same for one of the rank's boxes. */
HALOLINK_API int halolink_layout_size_of(const halolink_layout* layout, int64_t box, size_t* size);

/* `order` is a `halolink_components`. */
HALOLINK_API int halolink_layout_set_components(halolink_layout* layout, int64_t count, int order);
/* Elements allocated along each axis. */
HALOLINK_API int halolink_layout_set_allocated(halolink_layout* layout, int axes,
                                               const int64_t* extents);
/* The array index, from 0, of the first owned cell along each axis. */
HALOLINK_API int halolink_layout_set_first_owned(halolink_layout* layout, int axes,
                                                 const int64_t* indices);
/* The last index varies fastest, as in `a[x][y][z]`. */
HALOLINK_API int halolink_layout_set_last_axis_fastest(halolink_layout* layout);
/* Bytes from one row along the fastest axis to the next. */
HALOLINK_API int halolink_layout_set_pitch(halolink_layout* layout, int64_t bytes);
/* Elements between neighbours along each axis, and between the components of a cell. */
HALOLINK_API int halolink_layout_set_strides(halolink_layout* layout, int axes,
                                             const int64_t* strides, int64_t component_stride);
/* An array's extents and strides, in elements, with those of its components last if it has any. */
HALOLINK_API int halolink_layout_set_shape(halolink_layout* layout, int count,
                                           const int64_t* extents, const int64_t* strides);
/* The number of ghost layers to fill. */
HALOLINK_API int halolink_layout_set_depth(halolink_layout* layout, halolink_ghosts depth);
/* Leaves the ghosts of edges and corners alone. */
HALOLINK_API int halolink_layout_set_faces_only(halolink_layout* layout);
/* Fills a component of the ghosts in a direction only if `wanted` returns other than 0. It is
 * called before this returns, with -1, 0 or 1 for each of `HALOLINK_MAX_AXES` axes. */
HALOLINK_API int halolink_layout_set_components_where(
    halolink_layout* layout, int (*wanted)(int component, const int* direction, void* context),
    void* context);
/* A staggered array: along the flagged axes, values lie between the cells. `shared` is a
 * `halolink_shared_planes`. */
HALOLINK_API int halolink_layout_set_on_nodes(halolink_layout* layout, int axes, const int* flags,
                                              int shared);
/* Also fills the corners where a wall meets a neighbour, from that neighbour's ghosts beyond the
 * wall, as exchanging one axis after another does. */
HALOLINK_API int halolink_layout_set_carrying_wall_ghosts(halolink_layout* layout);
/* Fills the ghosts beyond a wall, for one component or `HALOLINK_ALL_COMPONENTS`. `side` is a
 * `halolink_side`. A later call wins. */
HALOLINK_API int halolink_layout_set_wall(halolink_layout* layout, int axis, int side,
                                          const halolink_wall* wall, int component);

/* Halos -------------------------------------------------------------------------------------- */

/* A plan for filling ghosts. Its calls are collective unless they say otherwise, and take one array
 * for each field and box: those of field 0 first. C cannot check the arrays' types. */
typedef struct halolink_halo halolink_halo;

typedef struct halolink_halo_options {
  size_t size;
  int memory; /* A `halolink_memory`. */
  int tune;   /* A `halolink_switch`. */
} halolink_halo_options;
#define HALOLINK_HALO_OPTIONS_INIT \
  { sizeof(halolink_halo_options), 0, 0 }

/* What a plan exchanges with one rank. */
typedef struct halolink_halo_peer {
  int rank;
  int route;
  size_t send_bytes;
  size_t receive_bytes;
} halolink_halo_peer;

/* Every rank must describe the same fields, in the same order. `options` may be NULL. */
HALOLINK_API int halolink_halo_create(const halolink_grid* grid, halolink_layout* const* fields,
                                      size_t count, const halolink_halo_options* options,
                                      halolink_halo** halo);
HALOLINK_API int halolink_halo_create_for_map(const halolink_index_map* map,
                                              halolink_layout* const* fields, size_t count,
                                              const halolink_halo_options* options,
                                              halolink_halo** halo);
/* A plan for some of the fields, which shares this plan's buffers. `depth` may be NULL. Local. */
HALOLINK_API int halolink_halo_subset(const halolink_halo* halo, const int* fields, size_t count,
                                      const halolink_ghosts* depth, halolink_halo** subset);
HALOLINK_API void halolink_halo_destroy(halolink_halo* halo);

/* Fills the ghosts. Work queued on `stream` afterwards sees them. */
HALOLINK_API int halolink_halo_exchange(halolink_halo* halo, void* const* arrays, size_t count,
                                        halolink_stream stream);
/* The same in two halves. Between them, work must leave ghosts alone. */
HALOLINK_API int halolink_halo_start(halolink_halo* halo, void* const* arrays, size_t count,
                                     halolink_stream stream);
HALOLINK_API int halolink_halo_finish(halolink_halo* halo);
/* The second half, on another stream than `start`'s. */
HALOLINK_API int halolink_halo_finish_on(halolink_halo* halo, halolink_stream stream);
/* Combines each ghost into the entry that it is a copy of. `op` is a `halolink_op`. A minimum or
 * maximum is NaN if any of its values is. */
HALOLINK_API int halolink_halo_accumulate(halolink_halo* halo, void* const* arrays, size_t count,
                                          int op, halolink_stream stream);
/* Promises that the arrays stay allocated until detached, so peers may write their ghosts. */
HALOLINK_API int halolink_halo_attach(halolink_halo* halo, void* const* arrays, size_t count);
HALOLINK_API int halolink_halo_detach(halolink_halo* halo, void* const* arrays, size_t count);
/* Exchanges scratch arrays and verifies every byte. Slow. */
HALOLINK_API int halolink_halo_self_check(halolink_halo* halo);

/* These are local. */

/* The element type of the array with this `index` in a call, and the elements that it must have. */
HALOLINK_API int halolink_halo_field(const halolink_halo* halo, size_t index, halolink_type* type,
                                     size_t* size);
/* Whether this rank's calls on device arrays can be captured in a CUDA graph. */
HALOLINK_API int halolink_halo_capturable(const halolink_halo* halo, int* capturable);
/* The ranks that this one exchanges with, itself included, in rank order. */
HALOLINK_API int halolink_halo_peers(const halolink_halo* halo, const halolink_halo_peer** peers,
                                     size_t* count);
/* The memory that the plan and its subsets hold. */
HALOLINK_API int halolink_halo_memory_use(const halolink_halo* halo, halolink_memory_use* use);
/* The peers, routes, regions, memory and tuning, as lines for a person to read. */
HALOLINK_API int halolink_halo_describe(const halolink_halo* halo, const char** text);

/* Redistribution ----------------------------------------------------------------------------- */

/* A plan that copies a field from one split of a grid to another. */
typedef struct halolink_redistribution halolink_redistribution;

/* Collective. `memory` is a `halolink_memory`. */
HALOLINK_API int halolink_redistribution_create(const halolink_grid* from_grid,
                                                const halolink_layout* from_layout,
                                                const halolink_grid* to_grid,
                                                const halolink_layout* to_layout, int memory,
                                                halolink_redistribution** plan);
HALOLINK_API void halolink_redistribution_destroy(halolink_redistribution* plan);
/* Copies owned cells by their global index. Each list has an array for each box. Collective. */
HALOLINK_API int halolink_redistribution_copy(halolink_redistribution* plan,
                                              const void* const* source, size_t source_count,
                                              void* const* target, size_t target_count,
                                              halolink_stream stream);

/* These are local. The first two give the element type of a box's array, and the elements that it
 * must have. The others are as for a halo. */
HALOLINK_API int halolink_redistribution_source(const halolink_redistribution* plan, size_t box,
                                                halolink_type* type, size_t* size);
HALOLINK_API int halolink_redistribution_target(const halolink_redistribution* plan, size_t box,
                                                halolink_type* type, size_t* size);
HALOLINK_API int halolink_redistribution_capturable(const halolink_redistribution* plan,
                                                    int* capturable);
HALOLINK_API int halolink_redistribution_peers(const halolink_redistribution* plan,
                                               const halolink_halo_peer** peers, size_t* count);
HALOLINK_API int halolink_redistribution_memory_use(const halolink_redistribution* plan,
                                                    halolink_memory_use* use);

#ifdef __cplusplus
}
#endif

#endif
