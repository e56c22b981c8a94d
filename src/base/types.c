#include "base/types.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    hr_storage storage;
} types[] = {
    [HR_BOOLEAN] = {"Boolean", HR_STORE_BOOL},  [HR_INT8] = {"Int8", HR_STORE_I8},
    [HR_INT16] = {"Int16", HR_STORE_I16},       [HR_INT32] = {"Int32", HR_STORE_I32},
    [HR_INT64] = {"Int64", HR_STORE_I64},       [HR_UINT8] = {"UInt8", HR_STORE_U8},
    [HR_UINT16] = {"UInt16", HR_STORE_U16},     [HR_UINT32] = {"UInt32", HR_STORE_U32},
    [HR_UINT64] = {"UInt64", HR_STORE_U64},     [HR_FLOAT32] = {"Float32", HR_STORE_F32},
    [HR_FLOAT64] = {"Float64", HR_STORE_F64},   [HR_DECIMAL] = {"Decimal", HR_STORE_I128},
    [HR_STRING] = {"String", HR_STORE_STR},     [HR_BINARY] = {"Binary", HR_STORE_STR},
    [HR_DATE] = {"Date", HR_STORE_I32},         [HR_DATETIME] = {"Datetime", HR_STORE_I64},
    [HR_DURATION] = {"Duration", HR_STORE_I64}, [HR_TIME] = {"Time", HR_STORE_I64},
    [HR_LIST_TYPE] = {"List", HR_STORE_RANGE},  [HR_STRUCT_TYPE] = {"Struct", HR_STORE_RANGE},
};

static const struct {
    const char *spelling;
    int width;
} storages[] = {
    [HR_STORE_BOOL] = {"bool", 1}, [HR_STORE_I8] = {"i8", 1},     [HR_STORE_I16] = {"i16", 2},
    [HR_STORE_I32] = {"i32", 4},   [HR_STORE_I64] = {"i64", 8},   [HR_STORE_U8] = {"u8", 1},
    [HR_STORE_U16] = {"u16", 2},   [HR_STORE_U32] = {"u32", 4},   [HR_STORE_U64] = {"u64", 8},
    [HR_STORE_F32] = {"f32", 4},   [HR_STORE_F64] = {"f64", 8},   [HR_STORE_I128] = {"i128", 16},
    [HR_STORE_STR] = {"str", 16},  [HR_STORE_RANGE] = {"u64", 8},
};

static bool has_unit(hr_type type) {
    return type.id == HR_DATETIME || type.id == HR_DURATION;
}

bool hr_type_is_valid(hr_type type) {
    if (hr_type_is_nested(type)) return hr_type_child_count(type) > 0;
    if ((unsigned)type.id > HR_TIME || (unsigned)type.unit > HR_NANOSECONDS) return false;
    if (has_unit(type) != (type.unit != HR_NO_UNIT)) return false;
    if (type.id != HR_DECIMAL) return type.precision == 0 && type.scale == 0;
    return type.precision >= 1 && type.precision <= HR_MAX_PRECISION && type.scale >= 0 && type.scale <= type.precision;
}

bool hr_type_equal(hr_type a, hr_type b) {
    return a.id == b.id && a.unit == b.unit && a.precision == b.precision && a.scale == b.scale;
}

hr_storage hr_type_storage(hr_type type) {
    if (type.id == HR_DECIMAL && type.precision <= HR_MAX_NARROW_PRECISION) return HR_STORE_I64;
    return types[type.id].storage;
}

int hr_type_width(hr_type type) {
    return storages[hr_type_storage(type)].width;
}

const char *hr_type_spelling(hr_type type) {
    return storages[hr_type_storage(type)].spelling;
}

hr_type_label hr_type_name(hr_type type) {
    static const char *const units[] = {"", "(ms)", "(us)", "(ns)"};
    hr_type_label label;
    if (type.id == HR_DECIMAL)
        (void)snprintf(label.text, sizeof label.text, "Decimal(%d, %d)", (int8_t)type.precision, (int8_t)type.scale);
    else
        (void)snprintf(label.text, sizeof label.text, "%s%s", types[type.id].name, units[type.unit]);
    return label;
}

__int128 hr_whole_at(hr_type type, const void *bytes) {
    size_t width = (size_t)hr_type_width(type);
    __int128 value = !hr_type_is_unsigned(type) && ((const int8_t *)bytes)[width - 1] < 0 ? -1 : 0;
    memcpy(&value, bytes, width);
    return value;
}
