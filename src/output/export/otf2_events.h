/* The events of an OTF2 archive. */
#ifndef OUTPUT_EXPORT_OTF2_EVENTS_H
#define OUTPUT_EXPORT_OTF2_EVENTS_H

#include "output/export/otf2_definitions.h"

#ifdef HAVE_OTF2

/* Writes the whole timeline to an open archive. */
void otf2_write_contents(struct otf2_archive *archive);

#endif

#endif
