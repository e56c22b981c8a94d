/* The environment's variables. A program may change them at any time, with no lock, so the library's own threads read
 * a copy that was taken when they started. */
#pragma once

#include <stdbool.h>

/* What this thread sees, ending with NULL, as one block from malloc. NULL when memory runs out. */
char **hr_environment_copy(void);

/* This thread owns and sees the copy from now on, or the live variables again if it is NULL. Frees its earlier one. */
void hr_environment_use(char **copy);

/* A variable, or NULL if it is unset or empty. */
const char *hr_setting(const char *name);

/* Set, and not to "0". */
bool hr_setting_is_on(const char *name);
const char *hr_temporary_folder(void);
