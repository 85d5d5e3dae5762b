/* LiTL 0.1 interface: how many bytes an event takes as a litl_t. */
#ifndef LITL_TOOLS_H_
#define LITL_TOOLS_H_

#include "litl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

LITL_API litl_size_t __litl_get_reg_event_size(litl_data_t param_count);

/* `size` counts words for a regular event, and bytes for the others. */
LITL_API litl_size_t __litl_get_event_size(litl_type_t type, int size);
LITL_API litl_size_t __litl_get_gen_event_size(litl_t *event);

#ifdef __cplusplus
}
#endif
#endif
