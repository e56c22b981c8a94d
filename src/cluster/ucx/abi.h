/* The parts of UCX's interface that Headrace uses, declared here so that building needs no UCX. UCX reads only the
 * fields that a struct's mask names, so each struct stops after the last that is used. A test compares them with UCX's
 * headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef int8_t hr_ucx_status;
typedef struct ucp_config hr_ucx_config;
typedef struct ucp_context hr_ucx_context;
typedef struct ucp_worker hr_ucx_worker;
typedef struct ucp_ep hr_ucx_endpoint;

/* NULL if the operation has ended, a negative status if it has failed, and otherwise a request to watch. */
typedef void *hr_ucx_request;

/* Each is known here by UCX's name after HR_. */
#define HR_UCX_CONSTANTS(X)                                                                                            \
    X(UCS_OK, 0)                                                                                                       \
    X(UCS_INPROGRESS, 1)                                                                                               \
    X(UCS_ERR_LAST, -100)                                                                                              \
    X(UCS_THREAD_MODE_SERIALIZED, 1)                                                                                   \
    X(UCS_MEMORY_TYPE_HOST, 0)                                                                                         \
    X(UCS_MEMORY_TYPE_CUDA, 1)                                                                                         \
    X(UCP_PARAM_FIELD_FEATURES, 1)                                                                                     \
    X(UCP_PARAM_FIELD_MT_WORKERS_SHARED, 32)                                                                           \
    X(UCP_FEATURE_TAG, 1)                                                                                              \
    X(UCP_WORKER_PARAM_FIELD_THREAD_MODE, 1)                                                                           \
    X(UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, 1)                                                                            \
    X(UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE, 2)                                                                         \
    X(UCP_EP_PARAM_FIELD_ERR_HANDLER, 4)                                                                               \
    X(UCP_ERR_HANDLING_MODE_PEER, 1)                                                                                   \
    X(UCP_EP_CLOSE_FLAG_FORCE, 1)                                                                                      \
    X(UCP_OP_ATTR_FIELD_FLAGS, 16)                                                                                     \
    X(UCP_OP_ATTR_FIELD_MEMORY_TYPE, 64)

#define HR_UCX_DEFINE_CONSTANT(name, value) HR_##name = (value),
enum { HR_UCX_CONSTANTS(HR_UCX_DEFINE_CONSTANT) };

typedef struct {
    uint64_t field_mask, features, unused[4];
    int mt_workers_shared;
} hr_ucp_params;

typedef struct {
    uint64_t field_mask;
    unsigned thread_mode;
} hr_ucp_worker_params;

typedef struct {
    uint64_t field_mask;
    const void *address;
    unsigned err_mode;
    struct {
        void (*cb)(void *data, hr_ucx_endpoint *endpoint, hr_ucx_status status);
        void *arg;
    } err_handler;
} hr_ucp_ep_params;

typedef struct {
    uint32_t op_attr_mask, flags;
    uint64_t unused[5];
    unsigned memory_type;
} hr_ucp_request_param;

/* Each is known here by UCX's name after ucp_. */
#define HR_UCX_FUNCTIONS(X)                                                                                            \
    X(get_version, void, unsigned *, unsigned *, unsigned *)                                                           \
    X(config_read, hr_ucx_status, const char *, const char *, hr_ucx_config **)                                        \
    X(config_modify, hr_ucx_status, hr_ucx_config *, const char *, const char *)                                       \
    X(config_release, void, hr_ucx_config *)                                                                           \
    X(init_version, hr_ucx_status, unsigned, unsigned, const hr_ucp_params *, const hr_ucx_config *,                   \
      hr_ucx_context **)                                                                                               \
    X(cleanup, void, hr_ucx_context *)                                                                                 \
    X(worker_create, hr_ucx_status, hr_ucx_context *, const hr_ucp_worker_params *, hr_ucx_worker **)                  \
    X(worker_destroy, void, hr_ucx_worker *)                                                                           \
    X(worker_get_address, hr_ucx_status, hr_ucx_worker *, void **, size_t *)                                           \
    X(worker_release_address, void, hr_ucx_worker *, void *)                                                           \
    X(worker_progress, unsigned, hr_ucx_worker *)                                                                      \
    X(ep_create, hr_ucx_status, hr_ucx_worker *, const hr_ucp_ep_params *, hr_ucx_endpoint **)                         \
    X(ep_flush_nbx, hr_ucx_request, hr_ucx_endpoint *, const hr_ucp_request_param *)                                   \
    X(ep_close_nbx, hr_ucx_request, hr_ucx_endpoint *, const hr_ucp_request_param *)                                   \
    X(tag_send_nbx, hr_ucx_request, hr_ucx_endpoint *, const void *, size_t, uint64_t, const hr_ucp_request_param *)   \
    X(tag_recv_nbx, hr_ucx_request, hr_ucx_worker *, void *, size_t, uint64_t, uint64_t, const hr_ucp_request_param *) \
    X(request_check_status, hr_ucx_status, hr_ucx_request)                                                             \
    X(request_cancel, void, hr_ucx_worker *, hr_ucx_request)                                                           \
    X(request_free, void, hr_ucx_request)

// NOLINTNEXTLINE(bugprone-macro-parentheses): these are declarations
#define HR_UCX_DECLARE_FUNCTION(name, result, ...) result (*name)(__VA_ARGS__);
typedef struct {
    HR_UCX_FUNCTIONS(HR_UCX_DECLARE_FUNCTION)
    const char *(*status_text)(hr_ucx_status status);
    hr_ucx_status (*set_global)(const char *name, const char *value);
    hr_ucx_status (*load_modules)(void **list, unsigned *count);
    void (*release_modules)(void *list);
} hr_ucx_functions;
