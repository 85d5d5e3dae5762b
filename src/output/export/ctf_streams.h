/* The streams of a CTF trace: a file for each thread. */
#ifndef OUTPUT_EXPORT_CTF_STREAMS_H
#define OUTPUT_EXPORT_CTF_STREAMS_H

#include "output/export/export.h"

/* Gives a descriptor, or else -1 and a failure in the export's output. */
int ctf_create_file(struct export *export, const char *folder, const char *name);

/* Leaves the classes of their events in the export's items. Returns 0 or reports a failure, but
 * leaves one of the output in the export. */
int ctf_write_streams(struct export *export, const char *folder);

#endif
