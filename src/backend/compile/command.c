#include "backend/compile/command.h"

#include "base/environment.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SPACED_BYTES = 2048, MOST_WORDS = 128, STREAMS = 3, LOWEST_PRIORITY = 19, POLL_MILLISECONDS = 2 };

/* What is preloaded into this process, such as a sanitizer, is not meant for the compiler. */
static char **compiler_environment(void) {
    char **variables = hr_environment_copy(), **kept = variables;
    for (char **each = variables; each && *each; each++)
        if (strncmp(*each, "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0) *kept++ = *each;
    if (kept) *kept = NULL;
    return variables;
}

/* Gives an errno value. */
static int spawn(char *const *words, const int *streams, bool has_own_group, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;
    (void)posix_spawnattr_init(&attributes);
    (void)sigemptyset(&signals);
    (void)posix_spawnattr_setsigmask(&attributes, &signals);
    (void)sigaddset(&signals, SIGTERM);
    (void)posix_spawnattr_setsigdefault(&attributes, &signals);
    (void)posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                                    (has_own_group ? POSIX_SPAWN_SETPGROUP : 0));
    (void)posix_spawn_file_actions_init(&actions);
    char **environment = compiler_environment();
    int failure = !environment ? ENOMEM : !words[0] ? ENOENT : 0;
    for (int i = 0; i < STREAMS && !failure; i++) failure = posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    if (!failure) failure = posix_spawnp(child, words[0], &actions, &attributes, words, environment);
    free((void *)environment);
    (void)posix_spawn_file_actions_destroy(&actions);
    (void)posix_spawnattr_destroy(&attributes);
    return failure;
}

/* Returns once the child has something to say or is ending, and false if it was made to end. */
static bool watch(hr_background background, pid_t child, int log) {
    (void)setpriority(PRIO_PGRP, (id_t)child, LOWEST_PRIORITY); /* so that scans have the cores first */
    while (poll(&(struct pollfd){log, POLLIN}, 1, POLL_MILLISECONDS) <= 0) {
        if (!background.is_abandoned(background.owner)) continue;
        (void)kill(-child, SIGTERM);
        return false;
    }
    return true;
}

static bool finish(const hr_command *command, pid_t child, int log_end, hr_writer *log) {
    bool is_wanted = !command->background.owner || watch(command->background, child, log_end);
    (void)hr_read_all(log_end, log);
    int exit_status = 0;
    while (waitpid(child, &exit_status, 0) < 0 && errno == EINTR) continue;
    return is_wanted && exit_status == 0;
}

static void list_words(const hr_command *command, char *spaced, char **words) {
    size_t count = 0;
    char *rest;
    for (const char *const *word = command->first; word && *word && count < MOST_WORDS; word++)
        words[count++] = (char *)*word;
    (void)snprintf(spaced, SPACED_BYTES, "%s", command->spaced ? command->spaced : "");
    for (char *word = strtok_r(spaced, " ", &rest); word && count < MOST_WORDS; word = strtok_r(NULL, " ", &rest))
        words[count++] = word;
    for (const char *const *word = command->last; word && *word && count < MOST_WORDS; word++)
        words[count++] = (char *)*word;
    words[count] = NULL;
}

static bool rewind_file(int file) {
    return lseek(file, 0, SEEK_SET) == 0;
}

/* Input and output are files in memory, so that only one pipe has to be drained. */
bool hr_run_command(const hr_command *command, hr_writer *log) {
    char spaced[SPACED_BYTES], *words[MOST_WORDS + 1];
    list_words(command, spaced, words);
    int input = memfd_create("input", MFD_CLOEXEC), output = memfd_create("output", MFD_CLOEXEC), ends[2];
    bool is_ready = input >= 0 && output >= 0 &&
                    (!command->input || hr_write_all(input, command->input->text, command->input->size)) &&
                    rewind_file(input) && pipe2(ends, O_CLOEXEC) == 0;
    int failure = is_ready ? 0 : errno;
    bool succeeded = false;
    if (is_ready) {
        pid_t child = 0;
        const int streams[STREAMS] = {input, command->output ? output : ends[1], ends[1]};
        failure = spawn(words, streams, command->background.owner != NULL, &child);
        (void)close(ends[1]);
        succeeded = !failure && finish(command, child, ends[0], log);
        (void)close(ends[0]);
    }
    if (succeeded && command->output && !(rewind_file(output) && hr_read_all(output, command->output))) failure = errno;
    if (failure) hr_write(log, "cannot run %s: %s", words[0] ? words[0] : "nothing", strerror(failure));
    if (input >= 0) (void)close(input);
    if (output >= 0) (void)close(output);
    return succeeded && !failure;
}
