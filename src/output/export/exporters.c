/* Chooses a format by its name, or by the ending of a file. */
#include "config.h"

#include "output/export/exporters.h"

#include <strings.h>

#include "base/parse.h"
#include "base/path.h"

static const struct exporter *const exporters[] = {
    &perfetto_exporter, &chrome_exporter, &otf2_exporter,   &ctf_exporter, &paje_exporter,
    &pprof_exporter,    &folded_exporter, &massif_exporter, &litl_exporter};

const struct exporter *exporter_by_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(exporters); i++)
        if (parse_is_word(name, exporters[i]->name))
            return exporters[i];
    return NULL;
}

const struct exporter *exporter_by_ending(const char *path)
{
    bool is_packed = export_wants_gzip(path);
    size_t length = strlen(path) - (is_packed ? strlen(GZIP_ENDING) : 0);

    while (length && path[length - 1] == '/')
        length--;
    for (size_t i = 0; i < COUNT_OF(exporters); i++)
        for (const char *at = exporters[i]->endings; (at = strchr(at, ' '));) {
            size_t size = strcspn(++at, " ");

            if (length >= size && !strncasecmp(path + length - size, at, size))
                return is_packed && exporters[i]->is_folder ? NULL : exporters[i];
        }
    /* Valgrind's own names, such as massif.out.4711, which viewers look for. */
    return strncmp(path_base(path), "massif.out", strlen("massif.out")) ? NULL : &massif_exporter;
}
