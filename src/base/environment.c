#include "base/environment.h"

#include "base/writer.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Thread_local char **own_copy;

static char *const *visible_variables(void) {
    static char *const none[] = {NULL};
    char *const *variables = own_copy ? own_copy : environ;
    return variables ? variables : none;
}

/* Each entry is read once, as getenv does, since another thread of the program may be removing one. */
char **hr_environment_copy(void) {
    hr_writer texts = {0};
    size_t count = 0;
    char *const *variables = visible_variables();
    for (const char *variable; (variable = variables[count]); count++)
        hr_write_bytes(&texts, variable, strlen(variable) + 1);
    char **copy = texts.failed ? NULL : (char **)malloc((count + 1) * sizeof *copy + texts.size);
    if (copy) {
        char *text = memcpy((void *)(copy + count + 1), hr_writer_text(&texts), texts.size);
        for (size_t i = 0; i < count; i++, text += strlen(text) + 1) copy[i] = text;
        copy[count] = NULL;
    }
    hr_writer_free(&texts);
    return copy;
}

void hr_environment_use(char **copy) {
    free((void *)own_copy);
    own_copy = copy;
}

const char *hr_setting(const char *name) {
    size_t size = strlen(name);
    char *const *variables = visible_variables();
    for (const char *variable; (variable = *variables); variables++)
        if (strncmp(variable, name, size) == 0 && variable[size] == '=')
            return variable[size + 1] ? variable + size + 1 : NULL;
    return NULL;
}

bool hr_setting_is_on(const char *name) {
    const char *value = hr_setting(name);
    return value && strcmp(value, "0") != 0;
}

const char *hr_temporary_folder(void) {
    const char *folder = hr_setting("TMPDIR");
    return folder ? folder : "/tmp";
}
