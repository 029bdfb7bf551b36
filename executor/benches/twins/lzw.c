/* The twin of lzw.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), codes = parameter("codes"), count = 0;
    unsigned char *text = NEW(unsigned char, n + 9);
    while (count < n) {
        long x = draw(), word = 1 + x % (1 + x % 1999), spelling = word;
        for (int i = 0; i < 2 + word % 7; i++) {
            spelling = spelling * 69621 % 2147483647;
            text[count++] = 'a' + spelling % 26;
        }
        text[count++] = ' ';
    }
    start();
    int bits = table_bits(codes);
    long size = 1L << bits, length = 0;
    struct phrase { uint32_t key, code; };
    struct phrase *table = NEW(struct phrase, size);
    uint32_t *output = NEW(uint32_t, count), prefix = text[0], next = 256;
    for (long i = 1; i < count; i++) {
        uint32_t key = prefix << 8 | text[i];
        long at = hash(key, bits);
        while (table[at].code && table[at].key != key) at = (at + 1) & (size - 1);
        if (table[at].code) {
            prefix = table[at].code;
        } else {
            output[length++] = prefix;
            if (next < codes) table[at] = (struct phrase){key, next++};
            prefix = text[i];
        }
    }
    output[length++] = prefix;
    stop();
    long total = 0;
    for (long i = 0; i < length; i++) total += output[i];
    answer("length", length);
    answer("answer", total);
}
