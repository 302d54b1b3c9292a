/* The version of these headers. */
#pragma once

#define REPENCIL_VERSION "0.1.0"
#define REPENCIL_VERSION_MAJOR 0
#define REPENCIL_VERSION_MINOR 1
#define REPENCIL_VERSION_PATCH 0
