#include "cluster/ucx/channel.h"

#include "base/process.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum { SPIN_NANOSECONDS = 200000, NAP_NANOSECONDS = 50000, MOST_CONNECTIONS = 4 * HR_MAX_LANES };
enum { TURNS_TO_END = 8 }; /* UCX takes a few to end a connection's requests, and warns of any that remain */

typedef struct connection {
    struct connection *next;
    hr_ucx_endpoint *endpoint;
    _Atomic bool has_failed;
    size_t address_size;
    char address[];
} connection;

struct hr_channel {
    hr_channel *next_idle;
    hr_network *network;
    hr_channel_role role;
    hr_ucx_worker *worker;
    void *address;
    size_t address_size;
    connection *connections; /* from the latest to be dialled */
    hr_ucx_request request;
    int64_t last_moved;
};

static bool is_under_way(hr_ucx_request request) {
    return request && (uintptr_t)request < (uintptr_t)HR_UCS_ERR_LAST;
}

/* UCX completes a closing by itself. */
static void hang_up(connection **link) {
    static const hr_ucp_request_param at_once = {HR_UCP_OP_ATTR_FIELD_FLAGS, HR_UCP_EP_CLOSE_FLAG_FORCE};
    connection *ended = *link;
    hr_ucx_request closing = hr_ucx.ep_close_nbx(ended->endpoint, &at_once);
    if (is_under_way(closing)) hr_ucx.request_free(closing);
    *link = ended->next;
    free(ended);
}

static void close_channel(hr_channel *channel) {
    if (is_under_way(channel->request)) {
        hr_ucx.request_cancel(channel->worker, channel->request);
        hr_ucx.request_free(channel->request);
    }
    while (channel->connections) hang_up(&channel->connections);
    for (int turn = 0; channel->worker && turn < TURNS_TO_END; turn++) hr_ucx.worker_progress(channel->worker);
    if (channel->address) hr_ucx.worker_release_address(channel->worker, channel->address);
    if (channel->worker) hr_ucx.worker_destroy(channel->worker);
    free(channel);
}

static hr_channel *take_idle(hr_network *network, hr_channel_role role) {
    pthread_mutex_lock(&network->lock);
    hr_channel *channel = network->idle[role];
    if (channel) network->idle[role] = channel->next_idle;
    pthread_mutex_unlock(&network->lock);
    return channel;
}

hr_status hr_channel_take(hr_network *network, hr_channel_role role, hr_channel **out, hr_error *err) {
    static const hr_ucp_worker_params parameters = {HR_UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                                    HR_UCS_THREAD_MODE_SERIALIZED};
    if ((*out = take_idle(network, role))) return HR_OK;
    hr_channel *channel = calloc(1, sizeof *channel);
    if (!channel) return hr_no_memory(err);
    *channel = (hr_channel){.network = network, .role = role};
    hr_ucx_status status = hr_ucx.worker_create(network->context, &parameters, &channel->worker);
    if (status == HR_UCS_OK)
        status = hr_ucx.worker_get_address(channel->worker, &channel->address, &channel->address_size);
    if (status == HR_UCS_OK)
        *out = channel;
    else
        close_channel(channel);
    return hr_ucx_check(status, "open a channel", err);
}

void hr_close_idle_channels(hr_network *network) {
    for (hr_channel_role role = HR_CHANNEL_IN; role <= HR_CHANNEL_OUT; role++)
        for (hr_channel *channel; (channel = take_idle(network, role));) close_channel(channel);
}

void hr_channel_give_back(hr_channel *channel, bool is_sound) {
    if (!channel) return;
    hr_network *network = channel->network;
    if (!is_sound) {
        close_channel(channel);
        hr_close_idle_channels(network);
        return;
    }
    pthread_mutex_lock(&network->lock);
    channel->next_idle = network->idle[channel->role];
    network->idle[channel->role] = channel;
    pthread_mutex_unlock(&network->lock);
}

hr_message hr_channel_address(const hr_channel *channel) {
    return (hr_message){channel->address, channel->address_size};
}

static void note_failure(void *data, hr_ucx_endpoint *endpoint, hr_ucx_status status) {
    (void)endpoint;
    (void)status;
    ((connection *)data)->has_failed = true;
}

/* Takes it out of the list. On the way it ends those whose peers have gone, or have not been dialled for long. */
static connection *find_connection(hr_channel *channel, hr_message address) {
    int passed = 0;
    for (connection **link = &channel->connections, *each; (each = *link);) {
        if (each->has_failed || passed == MOST_CONNECTIONS) {
            hang_up(link);
        } else if (each->address_size == address.size && memcmp(each->address, address.bytes, address.size) == 0) {
            *link = each->next;
            return each;
        } else {
            link = &each->next;
            passed++;
        }
    }
    return NULL;
}

static hr_status connect_to(hr_channel *channel, hr_message address, connection **out, hr_error *err) {
    connection *made = calloc(1, sizeof *made + address.size);
    if (!made) return hr_no_memory(err);
    made->address_size = address.size;
    memcpy(made->address, address.bytes, address.size);
    hr_ucp_ep_params parameters = {HR_UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | HR_UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                                       HR_UCP_EP_PARAM_FIELD_ERR_HANDLER,
                                   made->address,
                                   HR_UCP_ERR_HANDLING_MODE_PEER,
                                   {note_failure, made}};
    hr_status status = hr_ucx_check(hr_ucx.ep_create(channel->worker, &parameters, &made->endpoint), "connect", err);
    if (status == HR_OK)
        *out = made;
    else
        free(made);
    return status;
}

hr_status hr_channel_dial(hr_channel *channel, hr_message address, bool *is_new, hr_error *err) {
    connection *dialled = find_connection(channel, address);
    if ((*is_new = !dialled)) HR_CHECK(connect_to(channel, address, &dialled, err));
    dialled->next = channel->connections;
    channel->connections = dialled;
    return HR_OK;
}

static hr_ucp_request_param parameters_of(hr_load load) {
    return (hr_ucp_request_param){HR_UCP_OP_ATTR_FIELD_MEMORY_TYPE,
                                  .memory_type = load.is_on_gpu ? HR_UCS_MEMORY_TYPE_CUDA : HR_UCS_MEMORY_TYPE_HOST};
}

static void start(hr_channel *channel, hr_ucx_request request) {
    channel->request = request;
    channel->last_moved = hr_nanoseconds();
}

void hr_channel_send(hr_channel *channel, hr_load load) {
    hr_ucp_request_param parameters = parameters_of(load);
    start(channel,
          hr_ucx.tag_send_nbx(channel->connections->endpoint, load.bytes, (size_t)load.size, load.tag, &parameters));
}

void hr_channel_receive(hr_channel *channel, hr_load load) {
    hr_ucp_request_param parameters = parameters_of(load);
    start(channel,
          hr_ucx.tag_recv_nbx(channel->worker, load.bytes, (size_t)load.size, load.tag, UINT64_MAX, &parameters));
}

void hr_channel_flush(hr_channel *channel) {
    start(channel, hr_ucx.ep_flush_nbx(channel->connections->endpoint, &(hr_ucp_request_param){0}));
}

hr_status hr_channel_poll(hr_channel *channel, bool *is_done, hr_error *err) {
    if (hr_ucx.worker_progress(channel->worker))
        channel->last_moved = hr_nanoseconds();
    else if (hr_nanoseconds() - channel->last_moved < SPIN_NANOSECONDS)
        sched_yield();
    else
        hr_sleep(NAP_NANOSECONDS);
    hr_ucx_status status = (hr_ucx_status)(intptr_t)channel->request;
    if (is_under_way(channel->request) && (status = hr_ucx.request_check_status(channel->request)) != HR_UCS_INPROGRESS)
        hr_ucx.request_free(channel->request);
    if (!(*is_done = status != HR_UCS_INPROGRESS)) return HR_OK;
    channel->request = NULL;
    return hr_ucx_check(status, "carry rows", err);
}
