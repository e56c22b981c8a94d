#include "cluster/ucx/network.h"

#include "backend/loader.h"
#include "base/numbers.h"
#include "cluster/ucx/channel.h"

#include <stdlib.h>

enum { MAJOR_VERSION = 1, OLDEST_MINOR_VERSION = 19 };

#define TEXT_OF(value) #value
#define DIGITS_OF(value) TEXT_OF(value)

hr_ucx_functions hr_ucx;

static hr_status load_status;
static hr_error load_error;

static hr_status load(hr_error *err) {
    void *library = hr_load_library("libucp.so.0", err);
    if (!library) return hr_fail(err, HR_IO, "UCX was not found (%s): pip install 'headrace[ucx]'", err->message);
    bool is_whole = hr_load_function(library, "ucs_status_string", (void *)&hr_ucx.status_text) &&
                    hr_load_function(library, "ucs_global_opts_set_value", (void *)&hr_ucx.set_global) &&
                    hr_load_function(library, "uct_query_components", (void *)&hr_ucx.load_modules) &&
                    hr_load_function(library, "uct_release_component_list", (void *)&hr_ucx.release_modules);
#define LOAD(name, ...) is_whole &= hr_load_function(library, "ucp_" #name, (void *)&hr_ucx.name);
    HR_UCX_FUNCTIONS(LOAD)
    unsigned major = 0, minor = 0, release;
    if (is_whole) hr_ucx.get_version(&major, &minor, &release);
    if (major == MAJOR_VERSION && minor >= OLDEST_MINOR_VERSION) return HR_OK;
    return hr_fail(err, HR_IO, "%s is not UCX %d.%d or later: pip install 'headrace[ucx]'", hr_library_path(library),
                   MAJOR_VERSION, OLDEST_MINOR_VERSION);
}

/* UCX unmaps its peers' memory after the CUDA driver has shut down, and would log an error for each buffer. */
static void silence(void) {
    (void)hr_ucx.set_global("LOG_LEVEL", "fatal");
}

static void load_once(void) {
    load_status = load(&load_error);
    if (load_status == HR_OK) (void)atexit(silence);
}

hr_status hr_ucx_check(hr_ucx_status status, const char *action, hr_error *err) {
    if (status == HR_UCS_OK) return HR_OK;
    return hr_fail(err, HR_IO, "UCX could not %s: %s", action, hr_ucx.status_text(status));
}

/* These overrule the UCX_ variables of the environment, which tune the rest. */
static hr_status configure(hr_ucx_config *config, const char *devices, hr_error *err) {
    const char *const settings[][2] = {
        {devices ? "NET_DEVICES" : "TLS", devices ? devices : "sm,cuda_copy,cuda_ipc"},
        /* Only a receiver writes to its memory, so a sender that was paused cannot do so after it has given up. */
        {"PROTOS", "^rndv/put*"},
        {"RNDV_THRESH", DIGITS_OF(HR_UCX_FETCHED_BYTES)},
        {"MM_ERROR_HANDLING", "y"},   /* otherwise shared memory is passed over, since a peer may die */
        {"TCP_CONN_NB", "y"},         /* a firewall must not hold a thread */
        {"WARN_INVALID_CONFIG", "n"}, /* not every machine has every transport */
    };
    for (size_t i = 0; i < HR_COUNT_OF(settings); i++)
        HR_CHECK(hr_ucx_check(hr_ucx.config_modify(config, settings[i][0], settings[i][1]), "take a setting", err));
    /* These let a receiver fetch from another process. UCX refuses the setting of a module that it has not loaded. */
    void *modules;
    unsigned count;
    HR_CHECK(hr_ucx_check(hr_ucx.load_modules(&modules, &count), "load its modules", err));
    hr_ucx.release_modules(modules);
    (void)hr_ucx.config_modify(config, "CMA_MEMORY_INVALIDATE", "y"); /* it cannot, but a label does that job */
    (void)hr_ucx.config_modify(config, "CUDA_IPC_ENABLE_GET_ZCOPY", "on");
    /* A peer has at most five crates in use. Those that it has freed take memory while they stay mapped here. */
    (void)hr_ucx.config_modify(config, "CUDA_IPC_CACHE_MAX_REGIONS", "8");
    return HR_OK;
}

hr_status hr_network_open(const char *devices, double patience, hr_network **out, hr_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static const hr_ucp_params parameters = {HR_UCP_PARAM_FIELD_FEATURES | HR_UCP_PARAM_FIELD_MT_WORKERS_SHARED,
                                             HR_UCP_FEATURE_TAG, .mt_workers_shared = 1};
    *out = NULL;
    pthread_once(&once, load_once);
    if (load_status != HR_OK) return hr_fail(err, load_status, "%s", load_error.message);
    hr_network *network = calloc(1, sizeof *network);
    if (!network) return hr_no_memory(err);
    pthread_mutex_init(&network->lock, NULL);
    network->patience = (int64_t)(patience * 1e9);

    hr_status status;
    hr_ucx_config *config = NULL;
    HR_TRY(hr_ucx_check(hr_ucx.config_read(NULL, NULL, &config), "read its settings", err));
    HR_TRY(configure(config, devices, err));
    HR_TRY(
        hr_ucx_check(hr_ucx.init_version(MAJOR_VERSION, OLDEST_MINOR_VERSION, &parameters, config, &network->context),
                     "start", err));
    *out = network;
done:
    if (config) hr_ucx.config_release(config);
    if (status != HR_OK) hr_network_close(network);
    return status;
}

void hr_network_close(hr_network *network) {
    if (!network) return;
    hr_close_idle_channels(network);
    if (network->context) hr_ucx.cleanup(network->context);
    pthread_mutex_destroy(&network->lock);
    free(network);
}
