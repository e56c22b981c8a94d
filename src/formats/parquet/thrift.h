/* Thrift's compact protocol. What is read cannot be trusted. A reader remembers its first failure, and from
 * then on gives zeros and no fields, so one check at the end is enough. */
#pragma once

#include "base/bytes.h"
#include "base/writer.h"

typedef struct {
    const uint8_t *at, *end;
    int type; /* of the value that comes next */
    bool failed;
    bool ran_out; /* it failed for want of more bytes */
} hr_thrift;

/* A reader that stands before a struct. */
hr_thrift hr_thrift_open(const uint8_t *bytes, size_t size);
void hr_thrift_reject(hr_thrift *reader);

/* Runs the statement that follows for each field of a struct. It must read or skip the field's value. */
#define HR_EACH_FIELD(reader, id) for (int(id) = hr_thrift_enter(reader); hr_thrift_next(reader, &(id));)
int hr_thrift_enter(hr_thrift *reader);
bool hr_thrift_next(hr_thrift *reader, int *id);

/* Each fails if the value is of another type. */
int64_t hr_thrift_integer(hr_thrift *reader);
bool hr_thrift_boolean(hr_thrift *reader);
hr_bytes hr_thrift_bytes(hr_thrift *reader);

/* The length of a list of structs, which is at most the number of bytes left. */
size_t hr_thrift_structs(hr_thrift *reader);
void hr_thrift_skip(hr_thrift *reader);

/* Skips a union, and gives the id of its member. */
int hr_thrift_member(hr_thrift *reader);

/* Writes one struct, whose fields' ids must rise. */
typedef struct {
    hr_writer *out;
    int id;
} hr_thrift_writer;

void hr_thrift_put_i32(hr_thrift_writer *writer, int id, int64_t value);
void hr_thrift_put_i64(hr_thrift_writer *writer, int id, int64_t value);
void hr_thrift_put_bytes(hr_thrift_writer *writer, int id, hr_bytes bytes);
void hr_thrift_put_i32s(hr_thrift_writer *writer, int id, const int *values, size_t count);
void hr_thrift_put_texts(hr_thrift_writer *writer, int id, const hr_bytes *texts, size_t count);

/* The structs follow, each through a writer of its own. */
hr_thrift_writer hr_thrift_put_struct(hr_thrift_writer *writer, int id);
void hr_thrift_put_structs(hr_thrift_writer *writer, int id, size_t count);

/* Copies the value that the reader stands before. */
void hr_thrift_copy(hr_thrift_writer *writer, int id, hr_thrift *reader);
void hr_thrift_end(hr_thrift_writer *writer);
void hr_write_varint(hr_writer *out, uint64_t value);
