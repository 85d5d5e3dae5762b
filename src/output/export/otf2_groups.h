/* The definitions that name locations, or others that do. A location is defined only when it has
 * ended, and readers want it before any use, so these are kept until the end. */
#ifndef OUTPUT_EXPORT_OTF2_GROUPS_H
#define OUTPUT_EXPORT_OTF2_GROUPS_H

#include "output/export/otf2_definitions.h"

#ifdef HAVE_OTF2

typedef VEC(uint64_t) member_list_t;

struct otf2_group {
    OTF2_Paradigm paradigm;
    size_t first, count; /* in `members`; the count is SIZE_MAX for all the locations */
};

struct otf2_comm_definition {
    OTF2_StringRef name;
    OTF2_GroupRef group, remote_group;
};

struct otf2_window_definition {
    OTF2_StringRef name;
    OTF2_CommRef comm;
    OTF2_RmaWinFlag flags;
};

struct otf2_handle_definition {
    OTF2_StringRef name;
    OTF2_IoFileRef file;
    OTF2_IoParadigmRef paradigm;
    OTF2_CommRef comm;
    bool is_inherited; /* no event creates it */
};

/* A zeroed one is empty. A definition's reference is its index. */
struct otf2_groups {
    /* By paradigm. The members of its groups are indexes into this. */
    member_list_t locations[OTF2_PARADIGM_PTHREAD + 1];
    VEC(struct otf2_group) groups;
    member_list_t members;
    struct table by_members;
    VEC(struct otf2_comm_definition) comms;
    VEC(struct otf2_window_definition) windows;
    VEC(struct otf2_handle_definition) handles;
};

/* Equal groups are one. */
OTF2_GroupRef otf2_group(struct otf2 *otf2, OTF2_Paradigm paradigm, const uint64_t *members,
                         size_t count);

/* The second group is undefined but for an intercommunicator. */
OTF2_CommRef otf2_add_comm(struct otf2 *otf2, const char *name, OTF2_GroupRef group,
                           OTF2_GroupRef remote_group);

/* Writes them all, unless the export has failed, and frees them. */
void otf2_groups_finish(struct otf2 *otf2);

#endif
#endif
