#include "formats/parquet/schema.h"

#include "base/numbers.h"

enum { MILLISECONDS = 1000, MICROSECONDS = 1000000, NANOSECONDS = 1000000000, DAY_MILLISECONDS = 86400000 };
enum { OPTIONAL = 1, REPEATED = 2, MAX_DECIMAL_BYTES = 16 };

static void read_decimal(hr_thrift *reader, hr_meaning *meaning) {
    meaning->kind = HR_MEANS_DECIMAL;
    HR_EACH_FIELD(reader, id) {
        switch (id) {
        case 1: meaning->scale = hr_thrift_integer(reader); break;
        case 2: meaning->precision = hr_thrift_integer(reader); break;
        default: hr_thrift_skip(reader);
        }
    }
}

static void read_integer(hr_thrift *reader, hr_meaning *meaning) {
    meaning->kind = HR_MEANS_INTEGER;
    HR_EACH_FIELD(reader, id) {
        switch (id) {
        case 1: meaning->bits = hr_thrift_integer(reader); break;
        case 2: meaning->is_signed = hr_thrift_boolean(reader); break;
        default: hr_thrift_skip(reader);
        }
    }
}

static void read_time(hr_thrift *reader, hr_meaning_kind kind, hr_meaning *meaning) {
    int unit = 0;
    HR_EACH_FIELD(reader, id) {
        switch (id) {
        case 1: meaning->time_zone = hr_bytes_of(hr_thrift_boolean(reader) ? "UTC" : ""); break;
        case 2: unit = hr_thrift_member(reader); break;
        default: hr_thrift_skip(reader);
        }
    }
    meaning->kind = unit >= 1 && unit <= 3 ? kind : HR_MEANS_UNREADABLE;
    meaning->ticks_per_second = unit == 1 ? MILLISECONDS : unit == 2 ? MICROSECONDS : NANOSECONDS;
}

static hr_meaning_kind kind_of_logical_type(int id) {
    enum { STRING = 1, MAP, LIST, ENUM, DATE = 6, NOTHING = 11, JSON = 12, BSON = 13, UUID = 14 };
    if (id == MAP || id == LIST || id == NOTHING)
        return id == MAP ? HR_MEANS_MAP : id == LIST ? HR_MEANS_LIST : HR_MEANS_NULL;
    if (id == ENUM || id == JSON || id == BSON || id == UUID) return HR_MEANS_BINARY;
    return id == STRING ? HR_MEANS_STRING : id == DATE ? HR_MEANS_DATE : HR_MEANS_UNREADABLE;
}

static hr_meaning read_logical_type(hr_thrift *reader) {
    hr_meaning meaning = {0};
    HR_EACH_FIELD(reader, id) {
        switch (id) {
        case 5: read_decimal(reader, &meaning); break;
        case 7: read_time(reader, HR_MEANS_TIME, &meaning); break;
        case 8: read_time(reader, HR_MEANS_TIMESTAMP, &meaning); break;
        case 10: read_integer(reader, &meaning); break;
        default: meaning.kind = kind_of_logical_type(id); hr_thrift_skip(reader);
        }
    }
    return meaning;
}

/* The annotations that came before logical types. */
static hr_meaning meaning_of_converted_type(int64_t converted, int64_t precision, int64_t scale) {
    enum { UINT_8 = 11, INT_8 = 15, INT_64 = 18 };
    if (converted >= UINT_8 && converted <= INT_64)
        return (hr_meaning){HR_MEANS_INTEGER, .bits = 8 << (converted - UINT_8) % 4, .is_signed = converted >= INT_8};
    switch (converted) {
    case 0: return (hr_meaning){HR_MEANS_STRING};
    case 1:
    case 2: return (hr_meaning){HR_MEANS_MAP};
    case 3: return (hr_meaning){HR_MEANS_LIST};
    case 4:
    case 19:
    case 20: return (hr_meaning){HR_MEANS_BINARY};
    case 5: return (hr_meaning){HR_MEANS_DECIMAL, .precision = precision, .scale = scale};
    case 6: return (hr_meaning){HR_MEANS_DATE};
    case 7: return (hr_meaning){HR_MEANS_TIME, .ticks_per_second = MILLISECONDS};
    case 8: return (hr_meaning){HR_MEANS_TIME, .ticks_per_second = MICROSECONDS};
    case 9: return (hr_meaning){HR_MEANS_TIMESTAMP, .ticks_per_second = MILLISECONDS};
    case 10: return (hr_meaning){HR_MEANS_TIMESTAMP, .ticks_per_second = MICROSECONDS};
    default: return (hr_meaning){HR_MEANS_UNREADABLE};
    }
}

hr_schema_element hr_read_schema_element(hr_thrift *reader) {
    hr_schema_element element = {.physical = -1};
    int64_t repetition = 0, converted = -1, precision = 0, scale = 0;
    HR_EACH_FIELD(reader, id) {
        switch (id) {
        case 1: element.physical = hr_thrift_integer(reader); break;
        case 2: element.length = hr_thrift_integer(reader); break;
        case 3: repetition = hr_thrift_integer(reader); break;
        case 4: element.name = hr_thrift_bytes(reader); break;
        case 5: element.children = hr_thrift_integer(reader); break;
        case 6: converted = hr_thrift_integer(reader); break;
        case 7: scale = hr_thrift_integer(reader); break;
        case 8: precision = hr_thrift_integer(reader); break;
        case 10: element.meaning = read_logical_type(reader); break;
        default: hr_thrift_skip(reader);
        }
    }
    if (element.children < 0 || element.children > INT32_MAX || repetition < 0 || repetition > REPEATED)
        hr_thrift_reject(reader);
    if (element.children > 0) element.physical = -1;
    element.is_optional = repetition == OPTIONAL;
    element.is_repeated = repetition == REPEATED;
    if (element.meaning.kind == HR_MEANS_NOTHING_MORE && converted >= 0)
        element.meaning = meaning_of_converted_type(converted, precision, scale);
    return element;
}

static bool is_physical(const hr_field *field, hr_physical_type one, hr_physical_type other) {
    return field->physical == one || field->physical == other;
}

static bool type_as_stored(hr_field *field) {
    static const hr_type_id types[] = {HR_BOOLEAN, HR_INT32,   HR_INT64,  HR_DATETIME,
                                       HR_FLOAT32, HR_FLOAT64, HR_BINARY, HR_BINARY};
    field->type = (hr_type){types[field->physical], field->physical == HR_PHYSICAL_INT96 ? HR_NANOSECONDS : HR_NO_UNIT};
    return true;
}

static bool type_as_integer(hr_field *field, const hr_meaning *meaning) {
    int64_t bits = meaning->bits;
    if (bits != 8 && bits != 16 && bits != 32 && bits != 64) return false;
    field->type.id = (meaning->is_signed ? HR_INT8 : HR_UINT8) + __builtin_ctzll((uint64_t)bits / 8);
    /* The format's first version had no unsigned 32-bit type. */
    if (field->type.id == HR_UINT32 && field->physical == HR_PHYSICAL_INT64) return true;
    return field->physical == (bits == 64 ? HR_PHYSICAL_INT64 : HR_PHYSICAL_INT32);
}

static bool type_as_decimal(hr_field *field, const hr_meaning *meaning) {
    if (meaning->precision < 1 || meaning->precision > HR_MAX_PRECISION || meaning->scale < 0 ||
        meaning->scale > meaning->precision)
        return false;
    field->type = (hr_type){HR_DECIMAL, .precision = (int32_t)meaning->precision, .scale = (int32_t)meaning->scale};
    if (is_physical(field, HR_PHYSICAL_INT32, HR_PHYSICAL_INT64)) return true;
    field->conversion.kind = HR_CONVERT_DECIMAL;
    return is_physical(field, HR_PHYSICAL_BYTES, HR_PHYSICAL_FIXED_BYTES) &&
           field->conversion.stored_width <= MAX_DECIMAL_BYTES;
}

/* Values go from the unit that is stored to the one that is meant, and seconds then to milliseconds. */
static void count_in_units(hr_field *field, hr_type_id id, int64_t stored, int64_t meant) {
    int64_t held = hr_max(meant, MILLISECONDS);
    field->type = (hr_type){id, held == MILLISECONDS   ? HR_MILLISECONDS
                                : held == MICROSECONDS ? HR_MICROSECONDS
                                                       : HR_NANOSECONDS};
    field->conversion.divisor = (u32)hr_max(stored / meant, 1);
    field->conversion.factor = (u32)(held / hr_min(stored, meant));
}

static bool type_as_timestamp(hr_field *field, const hr_meaning *stored, const hr_meaning *meaning) {
    int64_t meant = meaning->ticks_per_second;
    int64_t ticks = stored->kind == HR_MEANS_TIMESTAMP ? stored->ticks_per_second : meant;
    count_in_units(field, HR_DATETIME, field->physical == HR_PHYSICAL_INT96 ? NANOSECONDS : ticks, meant);
    field->time_zone = meaning->time_zone;
    if (hr_bytes_equal(field->time_zone, hr_bytes_of("+00:00"))) field->time_zone = hr_bytes_of("UTC");
    return is_physical(field, HR_PHYSICAL_INT64, HR_PHYSICAL_INT96);
}

static bool type_as_date(hr_field *field, const hr_meaning *meaning) {
    bool counts_days = field->physical == HR_PHYSICAL_INT32;
    field->type = HR_TYPE(HR_DATE);
    if (!meaning->ticks_per_second) return counts_days;
    field->type = (hr_type){HR_DATETIME, HR_MILLISECONDS};
    if (counts_days) field->conversion.factor = DAY_MILLISECONDS;
    return counts_days || field->physical == HR_PHYSICAL_INT64;
}

static bool type_as_time(hr_field *field, const hr_meaning *stored, const hr_meaning *meaning) {
    int64_t ticks = meaning->ticks_per_second;
    field->type = HR_TYPE(HR_TIME);
    field->conversion.factor = (u32)(NANOSECONDS / ticks);
    field->conversion.is_time = true;
    return (stored->kind != HR_MEANS_TIME || stored->ticks_per_second == ticks) &&
           field->physical == (ticks <= MILLISECONDS ? HR_PHYSICAL_INT32 : HR_PHYSICAL_INT64);
}

static bool choose_type(hr_field *field, const hr_meaning *stored, const hr_meaning *meaning) {
    switch (meaning->kind) {
    case HR_MEANS_NOTHING_MORE: return type_as_stored(field);
    case HR_MEANS_STRING:
        field->type = HR_TYPE(HR_STRING);
        field->conversion.kind = HR_CONVERT_STRING;
        return field->physical == HR_PHYSICAL_BYTES;
    case HR_MEANS_BINARY: return type_as_stored(field) && field->type.id == HR_BINARY;
    case HR_MEANS_INTEGER: return type_as_integer(field, meaning);
    case HR_MEANS_DECIMAL: return type_as_decimal(field, meaning);
    case HR_MEANS_DATE: return type_as_date(field, meaning);
    case HR_MEANS_TIME: return type_as_time(field, stored, meaning);
    case HR_MEANS_TIMESTAMP: return type_as_timestamp(field, stored, meaning);
    case HR_MEANS_DURATION:
        count_in_units(field, HR_DURATION, meaning->ticks_per_second, meaning->ticks_per_second);
        return field->physical == HR_PHYSICAL_INT64;
    case HR_MEANS_NULL: field->type = HR_TYPE(HR_BOOLEAN); return field->physical == HR_PHYSICAL_INT32;
    case HR_MEANS_LIST:
    case HR_MEANS_MAP:
    case HR_MEANS_UNREADABLE: break;
    }
    return false;
}

hr_field hr_field_of(const hr_schema_element *element, const hr_meaning *arrow) {
    static const hr_conversion conversions[] = {{HR_CONVERT_BOOLEAN},   {HR_CONVERT_NUMBER, 4}, {HR_CONVERT_NUMBER, 8},
                                                {HR_CONVERT_INT96, 12}, {HR_CONVERT_NUMBER, 4}, {HR_CONVERT_NUMBER, 8},
                                                {HR_CONVERT_BINARY},    {HR_CONVERT_BINARY}};
    hr_field field = {
        .name = element->name, .is_optional = element->is_optional, .is_dictionary = arrow && arrow->is_dictionary};
    if (element->physical < 0 || element->physical > HR_PHYSICAL_FIXED_BYTES) return field;
    field.physical = (hr_physical_type)element->physical;
    field.conversion = conversions[field.physical];
    field.conversion.divisor = field.conversion.factor = 1;
    if (field.physical == HR_PHYSICAL_FIXED_BYTES) {
        if (element->length < 1 || element->length > INT32_MAX) return field;
        field.conversion.stored_width = (u32)element->length;
    }
    field.is_readable = choose_type(&field, &element->meaning, arrow ? arrow : &element->meaning);
    if (field.is_readable) field.conversion.width = (u32)hr_type_width(field.type);
    return field;
}

hr_field hr_field_as_stored(const hr_schema_element *element, const hr_field *field) {
    bool may_differ = field->type.id == HR_UINT32 || element->meaning.kind == HR_MEANS_TIMESTAMP;
    hr_field stored = field->is_readable && may_differ ? hr_field_of(element, NULL) : (hr_field){0};
    stored.is_readable &= !hr_type_equal(stored.type, field->type);
    stored.time_zone = field->time_zone;
    stored.is_dictionary = field->is_dictionary;
    return stored;
}
