#pragma once

#include <stdbool.h>

/* Gives the calling thread the whole list, unless the program has placed it. Both keep errno. */
bool leave_slot(void);
void return_to_slot(bool has_left);
