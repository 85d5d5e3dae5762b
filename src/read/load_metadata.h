/* Takes in what a chunk says about its process. Both are walk_fn's. */
#ifndef READ_LOAD_METADATA_H
#define READ_LOAD_METADATA_H

#include "read/walk.h"

/* Reads metadata, and enters an events chunk in the catalog. */
walk_fn load_chunk;

/* Reads process chunks only, and passes over damaged ones in silence. */
walk_fn load_process_only;

#endif
