/* Where clients and daemon meet. */
#pragma once

#define HWTALLY_DEFAULT_SOCKET "/run/hwtally/accessd.sock"

/* Below the prefix. Its one argument is the path of its socket. */
#define HWTALLY_PRIVATE_PROGRAM "libexec/hwtally-private-accessd"

/* A private daemon inherits its listening socket as this descriptor, so that its client can connect at once.
 */
#define HWTALLY_PRIVATE_LISTENER 3
