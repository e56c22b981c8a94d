#include "interop/arrow/sender.h"

#include <string.h>

void hr_sender_flush(hr_sender *sender) {
    if (!sender->stage) return;
    hr_scope *scope = sender->scope;
    const hr_run *run = scope->run;
    if (scope->status != HR_OK)
        hr_stage_return(run->backend, sender->stage);
    else if (hr_scope_note(scope, hr_stage_send(run->backend, sender->stage, sender->device, sender->used, scope->err)))
        run->counters->bytes_to_device += sender->used;
    *sender = (hr_sender){.scope = scope, .device = sender->device + sender->used};
}

void hr_sender_seek(hr_sender *sender, void *device) {
    hr_sender_flush(sender);
    sender->device = device;
}

void *hr_sender_claim(hr_sender *sender, int64_t item_size, int64_t *count) {
    hr_scope *scope = sender->scope;
    if (sender->stage && sender->used + item_size > sender->stage->capacity) hr_sender_flush(sender);
    if (scope->status != HR_OK) return NULL;
    if (!sender->stage) {
        hr_stage *stage = NULL;
        if (!hr_scope_note(scope, hr_stage_take(scope->run->backend, &stage, scope->err))) return NULL;
        sender->stage = stage;
    }
    int64_t room = sender->stage->capacity - sender->used;
    if (*count * item_size > room) *count = room / item_size;
    void *claimed = (uint8_t *)sender->stage->bytes + sender->used;
    sender->used += *count * item_size;
    return claimed;
}

void hr_sender_write(hr_sender *sender, const void *bytes, int64_t size) {
    for (int64_t written = 0; written < size;) {
        int64_t count = size - written;
        void *to = hr_sender_claim(sender, 1, &count);
        if (!to) return;
        if (bytes)
            memcpy(to, (const uint8_t *)bytes + written, (size_t)count);
        else
            memset(to, 0, (size_t)count);
        written += count;
    }
}
