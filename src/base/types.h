/* What the core needs to know of a type. */
#pragma once

#include "headrace.h"

/* How a value is held, in a column and in a kernel. A decimal is an I64 up to precision 18, and an I128 past it. */
typedef enum {
    HR_STORE_BOOL,
    HR_STORE_I8,
    HR_STORE_I16,
    HR_STORE_I32,
    HR_STORE_I64,
    HR_STORE_U8,
    HR_STORE_U16,
    HR_STORE_U32,
    HR_STORE_U64,
    HR_STORE_F32,
    HR_STORE_F64,
    HR_STORE_I128,
    HR_STORE_STR,
    HR_STORE_RANGE /* of a nested value's children */
} hr_storage;

enum { HR_MAX_PRECISION = 38, HR_MAX_NARROW_PRECISION = 18, HR_MOST_NESTING = 64 };

#define HR_TYPE(type_id) ((hr_type){.id = (type_id)})

bool hr_type_is_valid(hr_type type);
bool hr_type_equal(hr_type a, hr_type b);
hr_storage hr_type_storage(hr_type type);

/* Bytes per row in a plain column. */
int hr_type_width(hr_type type);

/* A value of a type that is held as a whole number, decimals included, from its bytes in a plain column. */
__int128 hr_whole_at(hr_type type, const void *bytes);

/* The dialect's name for the value: "bool", "i32", "f64", "i128", "str". */
const char *hr_type_spelling(hr_type type);

/* For messages: hr_type_name(type).text is "Int32" or "Decimal(38, 2)". */
typedef struct {
    char text[32];
} hr_type_label;
hr_type_label hr_type_name(hr_type type);

static inline bool hr_type_is_signed(hr_type type) {
    return type.id >= HR_INT8 && type.id <= HR_INT64;
}

static inline bool hr_type_is_unsigned(hr_type type) {
    return type.id >= HR_UINT8 && type.id <= HR_UINT64;
}

static inline bool hr_type_is_integer(hr_type type) {
    return hr_type_is_signed(type) || hr_type_is_unsigned(type);
}

static inline bool hr_type_is_float(hr_type type) {
    return type.id == HR_FLOAT32 || type.id == HR_FLOAT64;
}

static inline bool hr_type_is_text(hr_type type) {
    return type.id == HR_STRING || type.id == HR_BINARY;
}

static inline bool hr_type_is_temporal(hr_type type) {
    return type.id >= HR_DATE && type.id <= HR_TIME;
}

static inline bool hr_type_is_nested(hr_type type) {
    return type.id == HR_LIST_TYPE || type.id == HR_STRUCT_TYPE;
}

static inline bool hr_type_is_flat(hr_type type) {
    return !hr_type_is_nested(type);
}

/* Its values refer to memory beside them: a heap, or children. */
static inline bool hr_type_is_indirect(hr_type type) {
    return hr_type_is_text(type) || hr_type_is_nested(type);
}

/* How many types it is made of, itself included. They are numbered depth first. */
size_t hr_type_parts(hr_type type);

/* Held as a whole number of at most 64 bits: booleans, integers, temporal types and narrow decimals. */
static inline bool hr_type_is_whole(hr_type type) {
    return hr_type_storage(type) <= HR_STORE_U64;
}

static inline bool hr_type_is_real(hr_type type) {
    return type.id == HR_FLOAT64;
}

static inline bool hr_type_is_summable(hr_type type) {
    return hr_type_is_integer(type) || hr_type_is_float(type) || type.id == HR_DECIMAL || type.id == HR_DURATION;
}

static inline hr_type hr_type_of_sum(hr_type type) {
    if (type.id == HR_DECIMAL) type.precision = HR_MAX_PRECISION;
    return type;
}
