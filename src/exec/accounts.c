#include "exec/accounts.h"

#include "base/process.h"

/* NVTX is a header, which does nothing unless a profiler such as Nsight has started the process. */
#ifdef HR_HAS_NVTX
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangePushA(name) (name)
#define nvtxRangePop() 0
#define nvtxInitialize(reserved) (void)0
#endif

/* Left to its first range, this would race with other threads' ranges. */
static void start_ranges(void) {
    nvtxInitialize(NULL);
}

void hr_accounts_add(hr_accounts *accounts, hr_account *account, const char *name) {
    account->name = name ? name : "";
    *(accounts->last ? &accounts->last->next : &accounts->first) = account;
    accounts->last = account;
}

hr_account *hr_accounts_charge(hr_accounts *accounts, hr_account *account) {
    hr_account *previous = accounts->current;
    if (account == previous) return previous;
    /* The query's own next wait meets the failure too. */
    if (accounts->awaited && hr_backend_wait(accounts->awaited, NULL) != HR_OK) accounts->awaited = NULL;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_ranges);
    int64_t now = hr_nanoseconds();
    if (previous) {
        previous->nanoseconds += now - accounts->since;
        (void)nvtxRangePop();
    }
    if (account) (void)nvtxRangePushA(account->name ? account->name : "");
    accounts->current = account;
    accounts->since = now;
    return previous;
}

void hr_accounts_write(const hr_accounts *accounts, hr_writer *out) {
    for (const hr_account *account = accounts->first; account; account = account->next)
        hr_write(out, "%s\t%lld\t%lld\t%s\n", account->is_on_host ? "host" : "device",
                 (long long)(account->is_followed ? account->rows_read_on : account->rows),
                 (long long)account->nanoseconds, account->name);
}
