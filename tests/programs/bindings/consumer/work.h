/* Each page touched is one page fault. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

void touch(int pages);
void touch_on_another_thread(int pages);
/* Inside the region "solve". */
void solve_in_c(int pages);

#ifdef __cplusplus
}
#endif
