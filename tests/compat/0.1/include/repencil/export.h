/* Marks the symbols that the shared library exports. */
#pragma once

#ifdef __cplusplus
#define REPENCIL_API [[gnu::visibility("default")]]
#else
#define REPENCIL_API __attribute__((visibility("default")))
#endif
