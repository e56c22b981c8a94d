/* What each operator of a query has taken. The query's thread charges its time to one account after another. */
#pragma once

#include "backend/backend.h"
#include "base/writer.h"

typedef struct hr_account {
    struct hr_account *next;
    const char *name;
    bool is_on_host;
    bool is_followed; /* then its rows are those that the next pipeline reads, and not those that it writes */
    int64_t rows, rows_read_on, nanoseconds;
} hr_account;

/* Zeroed, it is empty. */
typedef struct {
    hr_account *first, *last, *current;
    int64_t since;
    hr_backend *awaited; /* if set, queued kernels end before their account does */
} hr_accounts;

/* The account and its name outlive the list. */
void hr_accounts_add(hr_accounts *accounts, hr_account *account, const char *name);

/* Charges the time from now on to `account`, or to none if it is NULL, and gives the one that had it. */
hr_account *hr_accounts_charge(hr_accounts *accounts, hr_account *account);

/* As hr_table_operators gives them. */
void hr_accounts_write(const hr_accounts *accounts, hr_writer *out);
