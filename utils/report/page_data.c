/* Writes texts and numbers into the page's data, within bounds. */
#include "config.h"

#include "utils/report/page_data.h"

#define TEXT_MAX 240

/* Digits come most significant first, and the last has its own letters. Neither range has a
 * character that JSON or a script element must escape. */
#define PACK_BASE 30
#define PACK_ZERO '>'
#define PACK_LAST_ZERO ']'

struct cut_text {
    char text[TEXT_MAX + 4];
    size_t cost;
};

static struct cut_text cut_text(const char *text)
{
    size_t size = strnlen(text, TEXT_MAX);
    struct cut_text cut = {.cost = 8};

    while (size && (text[size] & 0xc0) == 0x80)
        size--;
    memcpy(cut.text, text, size);
    if (text[size])
        memcpy(cut.text + size, "...", 4);
    for (size_t i = 0; i < size; i++)
        cut.cost += text[i] < ' ' || text[i] > '~' || strchr("<\"\\", text[i]) ? 6 : 1;
    return cut;
}

size_t page_put_text(struct view *view, const char *key, const char *text)
{
    struct cut_text cut = cut_text(text);

    view_string(view, key, cut.text);
    return cut.cost;
}

size_t page_name(struct page_names *names, const void *address, const char *text)
{
    uintptr_t number = (uintptr_t)table_get(&names->numbers, (uintptr_t)address);

    if (number || names->cost >= names->budget)
        return number;
    struct cut_text cut = cut_text(text);
    char *copy = strdup(cut.text);
    must(copy);
    must_push(&names->texts, copy);
    must(table_put(&names->numbers, (uintptr_t)address, (void *)(number = names->texts.count)));
    names->cost += cut.cost;
    return number;
}

void page_put_names(struct view *view, const char *key, struct page_names *names)
{
    view_begin(view, key, '[');
    view_string(view, NULL, NAME_LEFT_OUT);
    VEC_FOR_EACH (text, &names->texts) {
        view_string(view, NULL, text);
        free(text);
    }
    view_end(view, ']');
    free(names->texts.items);
    table_free(&names->numbers, NULL);
}

void page_pack_begin(struct view *view, const char *key)
{
    json_key(&view->json, key);
    out_char(view->out, '"');
}

void page_pack(struct view *view, uint64_t number)
{
    char digits[16], *end = digits + sizeof digits, *at = end;

    *--at = (char)(PACK_LAST_ZERO + number % PACK_BASE);
    while (number /= PACK_BASE)
        *--at = (char)(PACK_ZERO + number % PACK_BASE);
    out_bytes(view->out, at, (size_t)(end - at));
}

void page_pack_end(struct view *view)
{
    out_char(view->out, '"');
}
