/* The trees of massif's detailed snapshots: call sites, and below each its callers. */
#ifndef OUTPUT_EXPORT_MASSIF_TREE_H
#define OUTPUT_EXPORT_MASSIF_TREE_H

#include "analysis/sites/tree.h"
#include "output/export/export.h"

/* One serves all snapshots, so each stack is named once. A lack of memory fails the export. */
struct massif_tree {
    struct export *export;
    struct calls calls;
    struct tree tree;
    VEC(uint32_t) leaves; /* by the number of a stack total; empty it for another replay */
    struct out label;
};

void massif_tree_open(struct massif_tree *tree, struct export *export);
void massif_tree_close(struct massif_tree *tree);

void massif_tree_add(struct massif_tree *tree, size_t number, const struct origin *origin,
                     uint64_t bytes);

/* Writes what has been added since the last call, and gives its bytes. The threshold is a part of
 * those and `extra` together. */
uint64_t massif_tree_write(struct massif_tree *tree, struct out *out, uint64_t extra);

/* Writes text within a line. The format has no escapes. */
void massif_put_text(struct export *export, struct out *out, const char *text, size_t size);

#endif
