/* Stands in for the library, and prints what a probe that is compiled into a program hands it. */
#include <stdio.h>

#define __builtin_ia32_rdtsc() 0x1817161514131211 /* NOLINT: a time that is always the same */
#include <litl.h>

static unsigned char buffer[64];
static struct litl_gate_ gate = {2};
static struct litl_lane_ lane = {2, buffer, buffer + sizeof buffer};

struct litl_gate_ *litl_process_gate_ = &gate;
__thread struct litl_thread_ litl_self_ = {0, &lane};

static void print_bytes(const unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        printf(" %02x", bytes[i]);
    putchar('\n');
}

litl_id_t litl_define(litl_kind_t kind, const char *name, const litl_field_t *fields,
                      size_t field_count)
{
    printf("probe defines kind %d, %s, %zu field: %s\n", kind, name, field_count, fields->name);
    return 0x24232221;
}

void litl_emit(litl_id_t event, const litl_value_t *values)
{
    printf("probe emits %x %p\n", event, (const void *)values);
}

void *litl_put_slow_(struct litl_gate_ *at, uint32_t code, unsigned type, const void *payload,
                     size_t size)
{
    printf("probe with no room passes gate %d, code %x, type %u:", at == &gate, code, type);
    print_bytes(payload, size);
    return NULL;
}

int main(void)
{
    memset(buffer, 0xff, sizeof buffer);
    for (int i = 0; i < 2; i++) {
        LITL_EVENT("name", LITL_UINT("field", 0x3837363534333231));
        lane.limit = lane.cursor;
    }
    printf("probe writes");
    print_bytes(buffer, (size_t)(lane.cursor - buffer));
    return 0;
}
