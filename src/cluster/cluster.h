/* Running one plan on several devices. The library exports these calls for its own Dask layer; they are not public.
 *
 * Each worker is a lane. A coordinator, beside lane 0, writes orders for the lanes; the caller delivers them, brings
 * back every lane's report, and asks for the next orders. Lanes fetch rows and footers from each other through the
 * caller too, though rows go over UCX where they can. All messages are opaque, and only the same build of the library
 * can read them. */
#pragma once

#include "headrace.h"

enum { HR_MAX_LANES = 64 };

/* It belongs to whoever gave it out, and lasts until the next call that gives one. */
typedef struct {
    const void *bytes;
    size_t size;
} hr_message;

typedef struct hr_coordinator hr_coordinator;

typedef enum {
    HR_RESULT_AT_HOME, /* in lane 0 */
    HR_RESULT_SPREAD,  /* wherever it is computed, in order lane after lane */
    HR_EXPLANATION     /* nothing runs but the reading of footers */
} hr_goal;

/* `plan` outlives the coordinator. Of the options, only those about joins count. */
HR_API HR_MUST_CHECK hr_status hr_coordinator_open(hr_context *context, const hr_option *options, size_t option_count,
                                                   const hr_plan *plan, size_t lane_count, hr_goal goal,
                                                   hr_coordinator **out, hr_error *err);

/* Takes each lane's report on the last orders, or NULL at first, and gives each lane's next ones, which are empty if it
 * has nothing to do. The `last` orders leave the lanes with their results. */
HR_API HR_MUST_CHECK hr_status hr_coordinator_advance(hr_coordinator *coordinator, const hr_message *reports,
                                                      hr_message *orders, bool *last, hr_error *err);

/* The same leaf, but that on a cluster each lane reads its own share of `name`. The shares are in the lanes' order. */
HR_API const hr_plan *hr_plan_shared_leaf(hr_builder *builder, const hr_plan *leaf, void *name, int64_t estimated_rows);

/* The name of each such leaf in turn, and then NULL. */
HR_API void *hr_coordinator_shared_leaf(const hr_coordinator *coordinator, size_t index);

/* How the plan is spread, as far as that has been decided. */
HR_API const char *hr_coordinator_explanation(const hr_coordinator *coordinator);
HR_API void hr_coordinator_close(hr_coordinator *coordinator);

/* A worker's use of UCX. `devices` are UCX's names for the network devices that it may use; with NULL it stays within
 * the host. A sender gives up on a lane that takes nothing for `patience` seconds. It outlives its lanes. */
typedef struct hr_network hr_network;
HR_API HR_MUST_CHECK hr_status hr_network_open(const char *devices, double patience, hr_network **out, hr_error *err);
HR_API void hr_network_close(hr_network *network);

/* A lane's reply to another, on the host. It has a size but no bytes if the answer went over UCX. */
typedef struct {
    void *bytes;
    int64_t size;
} hr_parcel;

/* Each gives false or NULL if it fails. What they give lasts until the next `ask`. */
typedef struct {
    bool (*may_use_ucx)(void *data, size_t peer);
    /* Has the lane `peer` serve `request`, without waiting. The flag is set once it has replied, or failed. */
    const _Atomic bool *(*ask)(void *data, size_t peer, const void *request, size_t size);
    /* Waits for that reply. `trouble` is what went wrong with UCX, if anything: a reply with no bytes is then a loss.
     */
    bool (*take_reply)(void *data, const char *trouble, hr_parcel *reply);
    void *data;
} hr_courier;

typedef struct hr_lane hr_lane;

/* `network` is optional. */
HR_API HR_MUST_CHECK hr_status hr_lane_open(hr_context *context, hr_network *network, size_t index, size_t lane_count,
                                            hr_lane **out, hr_error *err);

/* Gives the lane its share of `name`, before its first orders. That leaf's builder outlives the lane. */
HR_API HR_MUST_CHECK hr_status hr_lane_add_share(hr_lane *lane, void *name, const hr_plan *leaf, hr_error *err);

/* Carries out orders. Lane 0 passes the coordinator, since some nodes can run only where they were made. */
HR_API HR_MUST_CHECK hr_status hr_lane_work(hr_lane *lane, const hr_coordinator *coordinator, const hr_message *orders,
                                            const hr_courier *courier, const hr_watcher *watcher, hr_message *report,
                                            hr_error *err);

/* After the last orders, the plan of this lane's rows, to be run once; NULL if it has none. The lane owns it. */
HR_API const hr_plan *hr_lane_result(const hr_lane *lane);

/* Fills as much of `reply` as it can, and lowers its size to that; or sends the whole answer over UCX, and gives
 * HR_CANCELLED if the asker is lost meanwhile. Any thread may call it, even while the lane works. */
HR_API HR_MUST_CHECK hr_status hr_lane_serve(hr_lane *lane, const void *request, size_t size, const hr_watcher *watcher,
                                             hr_parcel *reply, hr_error *err);

typedef struct {
    int64_t bytes_received, bytes_by_ucx, nanoseconds_receiving; /* rows from other lanes, except a finished result's */
} hr_lane_traffic;

HR_API void hr_lane_statistics(const hr_lane *lane, hr_statistics *work, hr_lane_traffic *traffic);
HR_API void hr_lane_close(hr_lane *lane);
