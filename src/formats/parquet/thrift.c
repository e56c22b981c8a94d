#include "formats/parquet/thrift.h"

#include <string.h>

enum { STOP, IS_TRUE, IS_FALSE, BYTE, INT16, INT32, INT64, DOUBLE, BINARY, LIST, SET, MAP, STRUCT, UUID };

enum { MAX_DEPTH = 32, LONG_LIST = 15 };

hr_thrift hr_thrift_open(const uint8_t *bytes, size_t size) {
    return (hr_thrift){.at = bytes, .end = bytes + size, .type = STRUCT};
}

void hr_thrift_reject(hr_thrift *reader) {
    reader->failed = true;
    reader->at = reader->end;
}

static bool has(hr_thrift *reader, uint64_t size) {
    if (size <= (uint64_t)(reader->end - reader->at)) return true;
    reader->ran_out |= !reader->failed;
    hr_thrift_reject(reader);
    return false;
}

static void pass(hr_thrift *reader, uint64_t size) {
    if (has(reader, size)) reader->at += size;
}

static uint8_t read_byte(hr_thrift *reader) {
    return has(reader, 1) ? *reader->at++ : 0;
}

static uint64_t read_varint(hr_thrift *reader) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint8_t byte = read_byte(reader);
        value |= (uint64_t)(byte & 127) << shift;
        if (byte < 128) return reader->failed ? 0 : value;
    }
    hr_thrift_reject(reader);
    return 0;
}

static int64_t read_zigzag(hr_thrift *reader) {
    uint64_t value = read_varint(reader);
    return (int64_t)(value >> 1 ^ (0 - (value & 1)));
}

static bool expect(hr_thrift *reader, int first_type, int last_type) {
    if (reader->type < first_type || reader->type > last_type) hr_thrift_reject(reader);
    return !reader->failed;
}

int hr_thrift_enter(hr_thrift *reader) {
    expect(reader, STRUCT, STRUCT);
    return 0;
}

bool hr_thrift_next(hr_thrift *reader, int *id) {
    uint8_t header = read_byte(reader);
    if ((header & 15) == STOP) {
        reader->type = STRUCT; /* as the next element of a list is */
        return false;
    }
    reader->type = header & 15;
    *id = (int16_t)(header >> 4 ? *id + (header >> 4) : read_zigzag(reader));
    return !reader->failed;
}

int64_t hr_thrift_integer(hr_thrift *reader) {
    if (!expect(reader, BYTE, INT64)) return 0;
    return reader->type == BYTE ? (int8_t)read_byte(reader) : read_zigzag(reader);
}

bool hr_thrift_boolean(hr_thrift *reader) {
    return expect(reader, IS_TRUE, IS_FALSE) && reader->type == IS_TRUE;
}

hr_bytes hr_thrift_bytes(hr_thrift *reader) {
    expect(reader, BINARY, BINARY);
    uint64_t size = read_varint(reader);
    pass(reader, size);
    return reader->failed ? (hr_bytes){0} : (hr_bytes){reader->at - size, size};
}

static size_t read_list_header(hr_thrift *reader) {
    uint8_t header = read_byte(reader);
    uint64_t count = header >> 4 == LONG_LIST ? read_varint(reader) : (uint64_t)header >> 4;
    reader->type = header & 15;
    return has(reader, count) ? count : 0;
}

size_t hr_thrift_structs(hr_thrift *reader) {
    expect(reader, LIST, LIST);
    size_t count = read_list_header(reader);
    return count && expect(reader, STRUCT, STRUCT) ? count : 0;
}

static void skip_value(hr_thrift *reader, int depth);

/* Only in a container does a boolean take a byte of its own. */
static void skip_element(hr_thrift *reader, int type, int depth) {
    reader->type = type == IS_TRUE || type == IS_FALSE ? BYTE : type;
    skip_value(reader, depth);
}

static void skip_list(hr_thrift *reader, int depth) {
    size_t count = read_list_header(reader);
    for (int type = reader->type; count > 0 && !reader->failed; count--) skip_element(reader, type, depth);
}

static void skip_map(hr_thrift *reader, int depth) {
    uint64_t count = read_varint(reader);
    for (int types = count ? read_byte(reader) : 0; count > 0 && !reader->failed; count--) {
        skip_element(reader, types >> 4, depth);
        skip_element(reader, types & 15, depth);
    }
}

static void skip_value(hr_thrift *reader, int depth) {
    switch (depth < MAX_DEPTH ? reader->type : STOP) {
    case IS_TRUE:
    case IS_FALSE: break;
    case BYTE: pass(reader, 1); break;
    case INT16:
    case INT32:
    case INT64: read_varint(reader); break;
    case DOUBLE: pass(reader, 8); break;
    case UUID: pass(reader, 16); break;
    case BINARY: pass(reader, read_varint(reader)); break;
    case LIST:
    case SET: skip_list(reader, depth + 1); break;
    case MAP: skip_map(reader, depth + 1); break;
    case STRUCT: HR_EACH_FIELD(reader, id) skip_value(reader, depth + 1); break;
    default: hr_thrift_reject(reader);
    }
}

void hr_thrift_skip(hr_thrift *reader) {
    skip_value(reader, 0);
}

int hr_thrift_member(hr_thrift *reader) {
    int member = 0;
    HR_EACH_FIELD(reader, id) {
        member = id;
        hr_thrift_skip(reader);
    }
    return member;
}

static void write_byte(hr_writer *out, uint64_t value) {
    hr_write_bytes(out, &(uint8_t){(uint8_t)value}, 1);
}

void hr_write_varint(hr_writer *out, uint64_t value) {
    for (; value >= 128; value >>= 7) write_byte(out, value | 128);
    write_byte(out, value);
}

static void write_zigzag(hr_writer *out, int64_t value) {
    hr_write_varint(out, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

static void write_binary(hr_writer *out, hr_bytes bytes) {
    hr_write_varint(out, bytes.size);
    if (bytes.size) hr_write_bytes(out, bytes.bytes, bytes.size);
}

static hr_writer *start_field(hr_thrift_writer *writer, int id, int type) {
    int step = id > writer->id && id - writer->id <= 15 ? id - writer->id : 0;
    write_byte(writer->out, (uint64_t)(step << 4 | type));
    if (!step) write_zigzag(writer->out, id);
    writer->id = id;
    return writer->out;
}

static void start_list(hr_thrift_writer *writer, int id, uint64_t type, size_t count) {
    write_byte(start_field(writer, id, LIST), (count < LONG_LIST ? count : LONG_LIST) << 4 | type);
    if (count >= LONG_LIST) hr_write_varint(writer->out, count);
}

void hr_thrift_put_i32(hr_thrift_writer *writer, int id, int64_t value) {
    write_zigzag(start_field(writer, id, INT32), value);
}

void hr_thrift_put_i64(hr_thrift_writer *writer, int id, int64_t value) {
    write_zigzag(start_field(writer, id, INT64), value);
}

void hr_thrift_put_bytes(hr_thrift_writer *writer, int id, hr_bytes bytes) {
    write_binary(start_field(writer, id, BINARY), bytes);
}

void hr_thrift_put_i32s(hr_thrift_writer *writer, int id, const int *values, size_t count) {
    start_list(writer, id, INT32, count);
    for (size_t i = 0; i < count; i++) write_zigzag(writer->out, values[i]);
}

void hr_thrift_put_texts(hr_thrift_writer *writer, int id, const hr_bytes *texts, size_t count) {
    start_list(writer, id, BINARY, count);
    for (size_t i = 0; i < count; i++) write_binary(writer->out, texts[i]);
}

hr_thrift_writer hr_thrift_put_struct(hr_thrift_writer *writer, int id) {
    return (hr_thrift_writer){start_field(writer, id, STRUCT)};
}

void hr_thrift_put_structs(hr_thrift_writer *writer, int id, size_t count) {
    start_list(writer, id, STRUCT, count);
}

void hr_thrift_copy(hr_thrift_writer *writer, int id, hr_thrift *reader) {
    const uint8_t *start = reader->at;
    start_field(writer, id, reader->type);
    hr_thrift_skip(reader);
    hr_write_bytes(writer->out, start, (size_t)(reader->at - start));
}

void hr_thrift_end(hr_thrift_writer *writer) {
    write_byte(writer->out, STOP);
}
