#include "base/base64.h"

#include "base/memory.h"

#include <endian.h>

enum { GROUP_BYTES = 3, GROUP_DIGITS = 4, DIGIT_COUNT = 64, NOT_A_DIGIT = 0xff };

static const char *const DIGITS[] = {
    [BASE64_STANDARD] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
    [BASE64_URL] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
};

/*
 * For each alphabet: the two digits of every twelve bits, and the bits that every byte stands for
 * at each place of a group.
 */
static uint8_t digit_pairs[COUNT_OF(DIGITS)][DIGIT_COUNT * DIGIT_COUNT][2];
static uint32_t digit_bits[COUNT_OF(DIGITS)][GROUP_DIGITS][UINT8_MAX + 1];

/* Its priority puts it before the constructors of a program that links the client library. */
__attribute__((constructor(101))) static void fill_tables(void)
{
    memset(digit_bits, NOT_A_DIGIT, sizeof digit_bits);
    for (size_t alphabet = 0; alphabet < COUNT_OF(DIGITS); alphabet++) {
        const uint8_t *digits = (const uint8_t *)DIGITS[alphabet];

        for (size_t bits = 0; bits < COUNT_OF(digit_pairs[0]); bits++) {
            digit_pairs[alphabet][bits][0] = digits[bits / DIGIT_COUNT];
            digit_pairs[alphabet][bits][1] = digits[bits % DIGIT_COUNT];
        }
        for (uint32_t value = 0; value < DIGIT_COUNT; value++) {
            for (uint32_t place = 0; place < GROUP_DIGITS; place++) {
                digit_bits[alphabet][place][digits[value]] = value << (26 - 6 * place);
            }
        }
    }
}

/* Of the top 24 bits. */
static inline void encode_group(uint8_t *text, uint32_t bits, enum base64_alphabet alphabet)
{
    memcpy(text, digit_pairs[alphabet][bits >> 20], 2);
    memcpy(text + 2, digit_pairs[alphabet][bits >> 8 & 0xfff], 2);
}

void base64_encode(struct buffer *text, struct bytes data, enum base64_alphabet alphabet)
{
    if (data.size == 0) {
        return;
    }

    size_t groups = (data.size - 1) / GROUP_BYTES; /* before the last */
    size_t extra = data.size - groups * GROUP_BYTES;
    uint8_t *out = buffer_reserve(text, (groups + 1) * GROUP_DIGITS);
    uint32_t bits;

#pragma GCC unroll 4
    for (size_t i = 0; i < groups; i++) {
        memcpy(&bits, data.data + i * GROUP_BYTES, sizeof bits);
        encode_group(out + i * GROUP_DIGITS, be32toh(bits), alphabet);
    }

    const uint8_t *last = data.data + groups * GROUP_BYTES;

    bits = (uint32_t)last[0] << 24;
    bits |= extra > 1 ? (uint32_t)last[1] << 16 : 0;
    bits |= extra > 2 ? (uint32_t)last[2] << 8 : 0;
    out += groups * GROUP_DIGITS;
    encode_group(out, bits, alphabet);
    out[2] = extra > 1 ? out[2] : '=';
    out[3] = extra > 2 ? out[3] : '=';
    text->size += groups * GROUP_DIGITS + (alphabet == BASE64_STANDARD ? GROUP_DIGITS : extra + 1);
}

/* It writes one byte past the group. False if a byte is no digit. */
static inline bool decode_group(uint8_t *data, const uint8_t *text, enum base64_alphabet alphabet)
{
    uint32_t bits = digit_bits[alphabet][0][text[0]] | digit_bits[alphabet][1][text[1]] |
                    digit_bits[alphabet][2][text[2]] | digit_bits[alphabet][3][text[3]];
    uint32_t ordered = htobe32(bits);

    memcpy(data, &ordered, sizeof ordered);
    return (uint8_t)bits != NOT_A_DIGIT;
}

static bool strip_padding(struct bytes *text)
{
    if (text->size % GROUP_DIGITS != 0) {
        return false;
    }
    for (int i = 0; i < 2 && text->size > 0 && text->data[text->size - 1] == '='; i++) {
        text->size--;
    }
    return true;
}

bool base64_decode(struct buffer *data, struct bytes text, enum base64_alphabet alphabet)
{
    if (alphabet == BASE64_STANDARD && !strip_padding(&text)) {
        return false;
    }

    size_t groups = text.size / GROUP_DIGITS;
    size_t extra = text.size % GROUP_DIGITS;
    size_t size = groups * GROUP_BYTES;
    uint8_t *out = buffer_reserve(data, size + GROUP_BYTES + 1);

    for (size_t i = 0; i < groups; i++) {
        if (!decode_group(out + i * GROUP_BYTES, text.data + i * GROUP_DIGITS, alphabet)) {
            return false;
        }
    }

    if (extra > 0) {
        uint8_t last[GROUP_DIGITS] = {'A', 'A', 'A', 'A'};

        /* The bits that the last digit has to spare must be zero. */
        memcpy(last, text.data + groups * GROUP_DIGITS, extra);
        if (extra == 1 || !decode_group(out + size, last, alphabet) || out[size + extra - 1] != 0) {
            return false;
        }
        size += extra - 1;
    }

    data->size += size;
    return true;
}
