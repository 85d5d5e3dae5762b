/* Groups digits, and gives sizes and times their units. */
#include "config.h"

#include "analysis/common/units.h"

#include "base/text.h"

static void put_grouped(char *to, uint64_t number)
{
    char digits[PUT_MAX];
    size_t count = (size_t)(put_uint(digits, number) - digits);

    for (size_t i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            *to++ = ',';
        *to++ = digits[i];
    }
    *to = '\0';
}

struct words words_for(enum unit unit, uint64_t value)
{
    char room[2 * OUT_ROOM_MAX];
    struct out out = {room, room, room + sizeof room, .fd = -1};
    struct words words = {""};
    char *to = words.text;

    if (unit_is_signed(unit) && value) {
        *to++ = (int64_t)value < 0 ? '-' : '+';
        value = (int64_t)value < 0 ? 0 - value : value;
    }
    if (unit == UNIT_COUNT || unit == UNIT_COUNT_CHANGE)
        put_grouped(to, value);
    else if (unit == UNIT_TIME || unit == UNIT_TIME_CHANGE)
        describe_duration(&out, value);
    else if (unit == UNIT_ADDRESS)
        out_hex(&out, value);
    else if (unit == UNIT_SHARE)
        out_format(&out, "%.1f%%", (double)value / 1e4);
    else
        describe_size(&out, value);
    memcpy(to, room, MIN((size_t)(out.at - room), sizeof words.text - 2));
    return words;
}
