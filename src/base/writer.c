#include "base/writer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool make_room(hr_writer *writer, size_t extra) {
    if (writer->failed) return false;
    if (writer->size + extra < writer->capacity) return true;
    size_t capacity = 2 * (writer->size + extra) + 256;
    char *text = realloc(writer->text, capacity);
    if (!text) {
        writer->failed = true;
        return false;
    }
    writer->text = text;
    writer->capacity = capacity;
    return true;
}

void hr_write_bytes(hr_writer *writer, const void *bytes, size_t size) {
    if (!make_room(writer, size)) return;
    if (size) memcpy(writer->text + writer->size, bytes, size);
    writer->size += size;
    writer->text[writer->size] = '\0';
}

static void write_formatted(hr_writer *writer, const char *format, va_list args) {
    va_list measured;
    va_copy(measured, args);
    int size = vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    if (size < 0) writer->failed = true;
    if (!make_room(writer, (size_t)size)) return;
    writer->size += (size_t)vsnprintf(writer->text + writer->size, (size_t)size + 1, format, args);
}

void hr_write(hr_writer *writer, const char *format, ...) {
    va_list args;
    va_start(args, format);
    write_formatted(writer, format, args);
    va_end(args);
}

void hr_line(hr_writer *writer, const char *format, ...) {
    for (int level = 0; level < writer->indent; level++) hr_write_bytes(writer, "  ", 2);
    va_list args;
    va_start(args, format);
    write_formatted(writer, format, args);
    va_end(args);
    hr_write_bytes(writer, "\n", 1);
}

void hr_writer_free(hr_writer *writer) {
    free(writer->text);
    *writer = (hr_writer){0};
}

void hr_string_free(char *text) {
    free(text);
}
