/* While a command runs, gives back the side files of its children that died without removing them:
 * those that were killed, or that ended while other threads still recorded. */
#ifndef UTILS_LITL_RECORD_COMPACT_H
#define UTILS_LITL_RECORD_COMPACT_H

/* Starts a thread that watches the children's folder. Null if it cannot, and then the side files
 * stay until they are gathered. Call it after the last fork. */
struct compactor *compact_start(const char *folder);

/* Takes null too. The folder is not touched afterwards. */
void compact_stop(struct compactor *compactor);

#endif
