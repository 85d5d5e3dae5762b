/* CTF 1.8: a folder with a stream for each thread, and the metadata that describes their events. */
#include "config.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "output/export/ctf_streams.h"
#include "output/export/folder.h"
#include "read/event_text.h"

#define FIELD_NAME_MAX 200
#define SIGNATURE "tracer_name = \"litl-ng\";"

static void put_literal(struct export *export, struct out *out, const struct label *label)
{
    uint8_t *text = malloc(3 * label->size + 1);

    if (!out_check(&export->out, text))
        return;
    *export_put_utf8(export->omitted, text, label->text, label->size) = 0;
    out_char(out, '"');
    for (const uint8_t *at = text; *at; at++)
        if (*at == '"' || *at == '\\' || *at < ' ' || *at == 0x7f)
            out_format(out, "\\%03o", *at);
        else
            out_char(out, (char)*at);
    out_char(out, '"');
    free(text);
}

static bool is_taken(char names[][FIELD_NAME_MAX + 32], size_t number)
{
    static const char *const keywords[] = {"", "Bool", "Complex", "Imaginary"}; /* after a _ */

    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (!strcmp(names[number], keywords[i]))
            return true;
    for (size_t i = 0; i < number; i++)
        if (!strcmp(names[number], names[i]))
            return true;
    return false;
}

/* An identifier that no earlier field has. The reader takes off the _, which keeps keywords out. */
static void name_field(struct export *export, char names[][FIELD_NAME_MAX + 32], size_t number,
                       const char *wanted)
{
    char *name = names[number];
    size_t size = strnlen(wanted, FIELD_NAME_MAX);

    for (size_t i = 0; i < size; i++) {
        char letter = (char)(wanted[i] | 0x20);
        bool is_plain = (letter >= 'a' && letter <= 'z') || (wanted[i] >= '0' && wanted[i] <= '9');

        name[i] = (char)(is_plain ? wanted[i] : '_');
    }
    name[size] = '\0';
    for (size_t tries = 2; is_taken(names, number); tries++)
        sprintf(name + size, "_%zu", tries);
    export->omitted[OMITTED_LETTERS] += strcmp(name, wanted) != 0;
}

static void put_class(struct export *export, struct out *out, const struct item_class *class)
{
    static const char *const types[] = {[LITL_FIELD_INT] = "int64_t",
                                        [LITL_FIELD_UINT] = "uint64_t",
                                        [LITL_FIELD_DOUBLE] = "real",
                                        [LITL_FIELD_POINTER] = "address",
                                        [LITL_FIELD_STRING] = "string"};
    char names[LITL_MAX_FIELDS + 2][FIELD_NAME_MAX + 32];
    uint32_t count = class->field_count;

    out_format(out, "\nevent {\n    id = %" PRIu32 ";\n    name = ", class->id);
    put_literal(export, out, class->name);
    out_text(out, ";\n    fields := struct {");
    for (uint32_t i = 0; i < count; i++) {
        name_field(export, names, i, class->fields[i].name->text);
        out_format(out, " %s _%s;", types[class->fields[i].type], names[i]);
    }
    if (class->has_data) {
        name_field(export, names, count, "data_size");
        name_field(export, names, count + 1, "data");
        out_format(out, " uint32_t _%s; byte _%s[_%s];", names[count], names[count + 1],
                   names[count]);
    }
    out_text(out, " };\n};\n");
}

static const char prelude[] =
    "/* CTF 1.8 */\n\n"
    "typealias integer { size = 8; align = 8; signed = false; base = 16; } := byte;\n"
    "typealias integer { size = 8; align = 8; signed = false; } := uint8_t;\n"
    "typealias integer { size = 32; align = 8; signed = false; } := uint32_t;\n"
    "typealias integer { size = 64; align = 8; signed = false; } := uint64_t;\n"
    "typealias integer { size = 64; align = 8; signed = true; } := int64_t;\n"
    "typealias integer { size = 64; align = 8; signed = false; base = 16; } := address;\n"
    "typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := real;\n\n"
    "trace {\n    major = 1;\n    minor = 8;\n    byte_order = le;\n"
    "    packet.header := struct { uint32_t magic; uint64_t stream_instance_id; };\n};\n\n"
    "env {\n    " SIGNATURE "\n};\n\n";

static const char after_clock[] =
    "typealias integer { size = 64; align = 8; signed = false; map = clock.litl.value; } := "
    "moment;\n\n"
    "stream {\n"
    "    packet.context := struct {\n"
    "        moment timestamp_begin; moment timestamp_end;\n"
    "        uint64_t content_size; uint64_t packet_size; uint64_t events_discarded;\n"
    "        int64_t _rank; int64_t _pid; uint64_t _tid; string _thread; string _host;\n"
    "    };\n"
    "    event.header := struct { uint32_t id; moment timestamp; };\n"
    "    event.context := struct { enum : uint8_t {";

/* The offset leads from the events' times to dates. Its second part cannot be negative. */
static void put_clock(const struct export *export, struct out *out)
{
    const int64_t second = 1000000000;
    int64_t offset = time_between((int64_t)export_time(export, export->origin), export->date);
    int64_t rest = (offset % second + second) % second;

    out_text(out, "clock {\n    name = litl;\n    freq = 1000000000;\n");
    if (export->date)
        out_format(out,
                   "    offset_s = %" PRId64 ";\n    offset = %" PRId64 ";\n    absolute = true;\n",
                   offset / second - (offset % second < 0), rest);
    out_text(out, "};\n\n");
}

static void write_metadata(struct export *export, const char *folder)
{
    struct out out;

    if (!out_check(&export->out, out_init(&out, 0)))
        return;
    out.fd = ctf_create_file(export, folder, "metadata");
    out_text(&out, prelude);
    put_clock(export, &out);
    out_text(&out, after_clock);
    for (litl_kind_t kind = 0; kind < LITL_KIND_LOST; kind++)
        out_format(&out, "%s \"%s\" = %d", kind ? "," : "", describe_kind(kind), kind);
    out_text(&out, " } _kind; };\n};\n");
    for (size_t i = 0; i < export->items.list.count; i++)
        put_class(export, &out, export->items.list.items[i]);
    if (out.fd >= 0 && (out_flush(&out) | close(out.fd)))
        export->out.error = out.error ? out.error : errno;
    out_free(&out);
}

static bool is_ours(const char *name)
{
    const char *number = strncmp(name, "stream_", 7) != 0 ? "" : name + 7;

    return !strcmp(name, "metadata") || (*number && !number[strspn(number, "0123456789")]);
}

static int check_folder(const char *path, struct report *report)
{
    char metadata[PATH_MAX];

    snprintf(metadata, sizeof metadata, "%s/metadata", path);
    return folder_check(path, is_ours, metadata, SIGNATURE, report);
}

static int write_trace(struct export *export)
{
    struct trace_set *input = export->input;
    struct folder folder;
    int result = check_folder(export->path, &input->report);

    if (result || (result = folder_start(&folder, export->path, &input->report)))
        return result;
    if (!(result = ctf_write_streams(export, folder.path)) && !export_must_stop(export))
        write_metadata(export, folder.path);
    if (!result && export_must_stop(export))
        result = report_failure(&input->report, export->out.error, "%s: cannot write: %s",
                                export->path, strerror(export->out.error));
    folder_grant(folder.path, export->path, input);
    if (!result && !(result = check_folder(export->path, &input->report)) &&
        !(result = folder_replace(folder.path, export->path, &input->report)))
        export_note_sampling(export);
    folder_end(&folder);
    return result;
}

const struct exporter ctf_exporter = {"ctf", " .ctf", write_trace, .has_every_event = true,
                                      .is_folder = true};
