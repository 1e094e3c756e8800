#pragma once

/* Starts the helper, which is no child of the program. Gives a socket to it, or a negative errno value. */
__attribute__((visibility("hidden"))) int hwl_start_helper(void);
