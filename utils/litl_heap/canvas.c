/* Draws, and encodes with libpng. */
#include "config.h"

#include "utils/litl_heap/canvas.h"

#include <errno.h>
#ifdef HAVE_LIBPNG
#include <png.h>
#endif

#include "utils/common/must.h"

#define DOT ((size_t)2)

/* From the space to the tilde: seven rows of five dots, each row a digit in base 32. Two more
 * rows hang below the line. */
static const char glyphs[][10] = {
    "0000000",   "4444404",   "aa00000",   "0avava0", "4fke5u4", "pp248jj", "8kk8lid", "4400000",
    "2444442",   "8444448",   "0a4v4a0",   "044v440", "0000048", "000e000", "0000004", "122488g",
    "ehhlhhe",   "4ck444v",   "eh168gv",   "u11e11u", "iiiv222", "vggu11u", "egguhhe", "v122444",
    "ehhehhe",   "ehhf11e",   "0040040",   "0040048", "0248420", "00v0v00", "0842480", "eh16404",
    "ehnlngf",   "4ahhvhh",   "uhhuhhu",   "fgggggf", "uhhhhhu", "vgguggv", "vgguggg", "fggjhhf",
    "hhhvhhh",   "v44444v",   "11111he",   "hiksihh", "ggggggv", "hrlhhhh", "hppljjh", "ehhhhhe",
    "uhhuggg",   "ehhhhid",   "uhhuihh",   "fgge11u", "v444444", "hhhhhhe", "hhhaa44", "hhhhlrh",
    "haa4aah",   "hha4444",   "v1248gv",   "6444446", "g884221", "c44444c", "4a00000", "000000v",
    "8400000",   "00fhhjd",   "gguhhhu",   "00fgggf", "11fhhhf", "00ehvgf", "78u8888", "00fhhhf1e",
    "gguhhhh",   "40c444f",   "2062222ic", "gghisih", "c444443", "00ullll", "00uhhhh", "00ehhhe",
    "00uhhhugg", "00fhhhf11", "00noggg",   "00fge1u", "88u8887", "00hhhhf", "00hhaa4", "00hllla",
    "00ha4ah",   "00hhhhf1e", "00v248v",   "344o443", "4444444", "o44344o", "00di000"};

void canvas_open(struct canvas *canvas, size_t width, size_t height)
{
    *canvas = (struct canvas){width, height, must_alloc(width * height, 3)};
    memset(canvas->pixels, 0xff, width * height * 3);
}

void canvas_fill(struct canvas *canvas, size_t x, size_t y, size_t width, size_t height,
                 uint32_t colour)
{
    const uint8_t pixel[] = {(uint8_t)(colour >> 16), (uint8_t)(colour >> 8), (uint8_t)colour};

    for (size_t row = y; row < MIN(y + height, canvas->height); row++)
        for (size_t column = x; column < MIN(x + width, canvas->width); column++)
            memcpy(canvas->pixels + 3 * (row * canvas->width + column), pixel, sizeof pixel);
}

void canvas_write(struct canvas *canvas, size_t x, size_t y, const char *text, uint32_t colour)
{
    for (; *text; text++) {
        const char *glyph = glyphs[(*text < ' ' || *text > '~' ? '?' : *text) - ' '];

        if ((*text & 0xc0) == 0x80)
            continue;
        for (size_t row = 0; glyph[row]; row++) {
            int dots = glyph[row] - (glyph[row] > '9' ? 'a' - 10 : '0');

            for (size_t column = 0; column < 5; column++)
                if (dots << column & 16)
                    canvas_fill(canvas, x + DOT * column, y + DOT * row, DOT, DOT, colour);
        }
        x += LETTER_WIDTH;
    }
}

#ifdef HAVE_LIBPNG

static int encode(const struct canvas *canvas, struct out *out, struct report *report)
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)canvas->width,
                       .height = (png_uint_32)canvas->height,
                       .format = PNG_FORMAT_RGB};
    png_alloc_size_t size = 2 * canvas->width * canvas->height * 3 + 4096;
    void *bytes = must_alloc(size, 1);
    bool is_done = png_image_write_to_memory(&image, bytes, &size, 0, canvas->pixels, 0, NULL);

    if (is_done)
        out_bytes(out, bytes, size);
    free(bytes);
    return is_done ? 0 : report_failure(report, EIO, "libpng: %s", image.message);
}

#else

static int encode(const struct canvas *canvas, struct out *out, struct report *report)
{
    (void)canvas, (void)out;
    return report_failure(report, ENOTSUP,
                          "this build cannot write PNG; install libpng-dev and build again");
}

#endif

int canvas_close(struct canvas *canvas, struct out *out, struct report *report)
{
    int result = encode(canvas, out, report);

    free(canvas->pixels);
    return result;
}
