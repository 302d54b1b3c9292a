/* The version of these headers. */
#pragma once

#define REPENCIL_VERSION "0.2.0"
#define REPENCIL_VERSION_MAJOR 0
#define REPENCIL_VERSION_MINOR 2
#define REPENCIL_VERSION_PATCH 0
