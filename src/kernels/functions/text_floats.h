/* Floats to and from text, exactly. A float is passed as its bits, with the widths of its fraction and exponent. */
#pragma once

#include "kernels/functions/text_floats_abi.h"
#include "kernels/functions/text_numbers.h"

HR_FN hr_leading_bits hr_bits_of_power(str powers, i32 power) {
    return ((const hr_leading_bits *)powers.bytes)[power - HR_LEAST_FLOAT_POWER];
}

/* The binary logarithm of a power of ten, rounded down. */
HR_FN i32 hr_log2_of_power(i32 power) {
    return (power * 1741647) >> 19;
}

/* The first 128 of the product's 192 bits. */
HR_FN u128 hr_times_power(hr_leading_bits power, u64 factor) {
    return (u128)power.high * factor + hr_mul_high_u64(power.low, factor);
}

/* The product's first word, made odd if it is not exact. */
HR_FN u64 hr_scale_to_odd(hr_leading_bits power, u64 factor) {
    u128 product = hr_times_power(power, factor);
    return (u64)(product >> 64) | (u64)((u64)product > 1);
}

/* The shortest digits that read back as `mantissa` times two to the `exponent`, and of those the nearest; they count
 * units of ten to the *power. `lopsided` means that the float below is half as far away as the one above.
 *
 * This is Giulietti's Schubfach method. The unit is chosen so that the interval which rounds to the float holds at
 * least one multiple of it, and at most one multiple of ten units. */
HR_FN u64 hr_shortest_digits(u64 mantissa, i32 exponent, bool lopsided, str powers, i32 *power) {
    *power = (exponent * 1262611 - (lopsided ? 524031 : 0)) >> 22;
    hr_leading_bits scale = hr_bits_of_power(powers, -*power);
    if (*power > 0 || -*power > HR_GREATEST_EXACT_POWER) scale.high += ++scale.low == 0;
    i32 shift = exponent + hr_log2_of_power(-*power) + 1;
    u64 open = mantissa & 1; /* a tie reads back as the even float */
    u64 low = hr_scale_to_odd(scale, (4 * mantissa - 2 + lopsided) << shift) + open;
    u64 high = hr_scale_to_odd(scale, (4 * mantissa + 2) << shift) - open;
    u64 quarters = hr_scale_to_odd(scale, 4 * mantissa << shift), units = quarters / 4, tens = units / 10 * 10;
    bool below_fits = low <= 4 * tens, above_fits = 4 * (tens + 10) <= high;
    if (units >= 10 && below_fits != above_fits) return above_fits ? tens + 10 : tens;
    below_fits = low <= 4 * units;
    above_fits = 4 * (units + 1) <= high;
    if (below_fits != above_fits) return units + above_fits;
    return units + (quarters % 4 + units % 2 > 2);
}

/* Writes `digits` units of ten to the `power`: with a point alone if the first digit's own power is from `least` to
 * `greatest`, and otherwise with an exponent. */
HR_FN void hr_put_float_digits(hr_text_writer *out, u64 digits, i32 power, i32 least, i32 greatest) {
    i32 count = (i32)hr_count_digits(digits), first_power = power + count - 1;
    bool plain = first_power >= least && first_power <= greatest;
    i32 places = plain ? -power : count - 1;
    for (; places < (i32)plain; places++) digits *= 10;
    u64 unit = 1;
    for (i32 i = 0; i < places && i < 19; i++) unit *= 10;
    hr_put_digits(out, digits / unit, 1);
    if (places > 0) {
        hr_put_byte(out, '.');
        hr_put_digits(out, digits % unit, (u32)places);
    }
    if (plain) return;
    hr_put_packed(out, 'e' | (first_power < 0 ? '-' : '+') << 8);
    hr_put_digits(out, (u64)(first_power < 0 ? -first_power : first_power), 1);
}

typedef struct {
    u64 digits, word; /* the word is that of a float with no digits, and otherwise zero */
    i32 power;
    bool is_negative, is_wide;
} hr_printed_float;

HR_SLOW_FN hr_printed_float hr_float_to_print(u64 bits, i32 fraction_bits, i32 exponent_bits, str powers) {
    u64 fraction = bits & ((1ull << fraction_bits) - 1);
    i32 special = (1 << exponent_bits) - 1, biased = (i32)(bits >> fraction_bits) & special;
    bool is_nan = biased == special && fraction != 0;
    hr_printed_float number;
    number.digits = 0;
    number.word = is_nan ? 0x4E614E /* NaN */ : biased == special ? 0x666E69 /* inf */ : 0;
    number.power = 0;
    number.is_negative = bits >> (fraction_bits + exponent_bits) && !is_nan;
    number.is_wide = fraction_bits > 23;
    if (biased != special && (biased != 0 || fraction != 0)) {
        i32 exponent = (biased ? biased : 1) - special / 2 - fraction_bits;
        u64 mantissa = fraction | (u64)(biased != 0) << fraction_bits;
        number.digits = hr_shortest_digits(mantissa, exponent, fraction == 0 && biased > 1, powers, &number.power);
        for (; number.digits % 10 == 0; number.digits /= 10) number.power++;
    }
    return number;
}

HR_FN void hr_put_float(hr_text_writer *out, hr_printed_float number) {
    if (number.is_negative) hr_put_byte(out, '-');
    if (number.word)
        hr_put_packed(out, number.word);
    else
        hr_put_float_digits(out, number.digits, number.power, number.is_wide ? -5 : -6, number.is_wide ? 15 : 12);
}

HR_SLOW_FN str hr_print_float(const hr_launch_state *launch, u64 bits, i32 fraction_bits, i32 exponent_bits,
                              str powers) {
    hr_printed_float number = hr_float_to_print(bits, fraction_bits, exponent_bits, powers);
    hr_text_writer out = hr_new_text_writer();
    do hr_put_float(&out, number);
    while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

/* A point halfway between two Float64 has at most 768 digits. */
enum { HR_LIMB = 1000000000, HR_HALFWAY_LIMBS = 88 };

/* Compares the numeral's magnitude with `odd` times two to the `exponent`, by writing the latter out in full. */
HR_SLOW_FN i32 hr_compare_with_halfway(hr_numeral numeral, u64 odd, i32 exponent) {
    u32 limbs[HR_HALFWAY_LIMBS], count = 0;
    for (; odd > 0; odd /= HR_LIMB) limbs[count++] = (u32)(odd % HR_LIMB);
    /* Dividing by two is multiplying by five and moving the point. */
    for (i32 left = exponent < 0 ? -exponent : exponent; left > 0;) {
        u64 factor = 1, carry = 0;
        for (; left > 0 && factor < HR_LIMB / 5; left--) factor *= exponent < 0 ? 5 : 2;
        for (u32 i = 0; i < count; i++, carry /= HR_LIMB) {
            carry += limbs[i] * factor;
            limbs[i] = (u32)(carry % HR_LIMB);
        }
        if (carry > 0) limbs[count++] = (u32)carry;
    }
    u32 width = hr_count_digits(limbs[count - 1]);
    i64 point = 9 * (i64)(count - 1) + width + (exponent < 0 ? exponent : 0);
    if (numeral.exponent != point) return numeral.exponent < point ? -1 : 1;
    for (; count-- > 0; width = 9) {
        u32 limb = 0;
        for (u32 i = 0; i < width; i++) limb = limb * 10 + hr_take_digit(&numeral.digits);
        if (limb != limbs[count]) return limb < limbs[count] ? -1 : 1;
    }
    return !hr_digits_are_zeros(numeral.digits);
}

/* The bits of the float nearest to the numeral's magnitude; infinity's, or more, if it is too large. The first 19
 * digits times 128 bits of a power of ten give a lower bound, which settles it unless a halfway point lies just above.
 */
HR_FN u64 hr_nearest_float(hr_numeral numeral, i32 fraction_bits, i32 bias, str powers) {
    if (numeral.digits.size == 0 || numeral.exponent < -323) return 0;
    if (numeral.exponent > 310) return ~0ull;
    str rest = numeral.digits;
    u64 digits = 0;
    i32 power = (i32)numeral.exponent;
    for (u32 i = 0; i < 19 && rest.size > 0; i++, power--) digits = digits * 10 + hr_take_digit(&rest);
    i32 shift = (i32)hr_leading_zeros_u64(digits);
    u128 bound = hr_times_power(hr_bits_of_power(powers, power), digits << shift);
    u128 error = 4 + (rest.size > 0 ? (u128)1 << (64 + shift) : 0);

    i32 bound_unit = hr_log2_of_power(power) - 63 - shift, least_unit = 1 - bias - fraction_bits;
    i32 unit = bound_unit + 126 + (i32)(bound >> 127) - fraction_bits;
    if (unit < least_unit) unit = least_unit;
    i32 dropped = unit - bound_unit;
    if (dropped > 129) return 0;
    u64 mantissa = dropped < 128 ? (u64)(bound >> dropped) : 0;
    u128 half = dropped < 129 ? (u128)1 << (dropped - 1) : ~(u128)0;
    u128 remainder = dropped < 128 ? bound & (2 * half - 1) : bound;
    i32 side = remainder > half           ? 1
               : half - remainder > error ? -1
                                          : hr_compare_with_halfway(numeral, 2 * mantissa + 1, unit - 1);
    return ((u64)(unit - least_unit) << fraction_bits) + mantissa + (side > 0 || (side == 0 && (mantissa & 1)));
}

HR_SLOW_FN bool hr_parse_float(str text, i32 fraction_bits, i32 exponent_bits, str powers, u64 *out) {
    u64 infinity = ((1ull << exponent_bits) - 1) << fraction_bits, bits = infinity;
    u32 at = 0;
    u64 sign = (u64)hr_read_sign(text, &at) << (fraction_bits + exponent_bits);
    u64 word = text.size - at == 3 || text.size - at == 8 ? hr_str_word(text, at) & ~(32 * HR_EACH_BYTE) : 0;
    if (text.size - at == 3 && word == 0x4E414E /* NAN */) {
        bits |= 1ull << (fraction_bits - 1);
    } else if (word != (text.size - at == 3 ? 0x464E49 /* INF */ : 0x5954494E49464E49ull /* INFINITY */)) {
        hr_numeral numeral;
        if (!hr_parse_numeral(text, &numeral)) return false;
        bits = hr_nearest_float(numeral, fraction_bits, (1 << (exponent_bits - 1)) - 1, powers);
        if (bits > infinity) bits = infinity;
    }
    *out = sign | bits;
    return true;
}
