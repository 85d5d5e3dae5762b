/* Protocol buffers, against an encoder that writes a byte at a time. */
#include "output/export/proto.h"
#include "cases.h"

static size_t plain_varint(uint8_t *to, uint64_t value)
{
    size_t size = 0;

    for (; value > 127; value >>= 7)
        to[size++] = (uint8_t)(value | 128);
    to[size] = (uint8_t)value;
    return size + 1;
}

static void proto_numbers_are_right_around_each_power_of_two(__attribute__((unused)) void **state)
{
    for (unsigned i = 0; i < 3 * 64; i++) {
        uint64_t value = ((uint64_t)1 << i / 3) - i % 3;
        uint8_t got[PROTO_FIELD_BOUND], wanted[PROTO_FIELD_BOUND];
        size_t size = plain_varint(wanted, value);

        assert_int_equal(proto_varint(got, value) - got, size);
        assert_memory_equal(got, wanted, size);
    }
}

static void proto_messages_of_every_length_are_right(__attribute__((unused)) void **state)
{
    static uint8_t text[16400], got[sizeof text + PROTO_FIELD_BOUND];

    for (size_t size = 0; size < sizeof text; size++) {
        uint8_t head[PROTO_FIELD_BOUND] = {0x1a}, *start = proto_open(got, 3);
        size_t head_size = 1 + plain_varint(head + 1, size);

        memcpy(start, text, size);
        assert_int_equal(proto_close(start, start + size) - got, head_size + size);
        assert_memory_equal(got, head, head_size);
        assert_int_equal(memcmp(got + head_size, text, size), 0);
        text[size] = (uint8_t)(size % 251);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(proto_numbers_are_right_around_each_power_of_two),
        cmocka_unit_test(proto_messages_of_every_length_are_right)};

    return RUN_CASES(tests);
}
