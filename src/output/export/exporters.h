/* The list of output formats. */
#ifndef OUTPUT_EXPORT_EXPORTERS_H
#define OUTPUT_EXPORT_EXPORTERS_H

#include "output/export/export.h"

extern const struct exporter perfetto_exporter, chrome_exporter, otf2_exporter, ctf_exporter,
    paje_exporter, pprof_exporter, folded_exporter, massif_exporter, litl_exporter;

/* Both give null if there is none. */
const struct exporter *exporter_by_name(const char *name);
const struct exporter *exporter_by_ending(const char *path);

#endif
