/* Where clients and daemon meet. */
#pragma once

#define HWTALLY_DEFAULT_SOCKET "/run/hwtally/accessd.sock"

/* A private daemon inherits its listening socket as this descriptor, so that its client can connect at once.
 */
#define HWTALLY_PRIVATE_LISTENER 3
