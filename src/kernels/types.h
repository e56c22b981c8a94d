/* The dialect's scalar types. */
#pragma once

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef __int128 i128;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef unsigned __int128 u128;
typedef float f32;
typedef double f64;

/* Text or binary data in a kernel. The bytes belong to a column, a literal or the launch's scratch space. */
typedef struct {
    const u8 *bytes;
    u32 size;
} str;
