#pragma once

#include <cstddef>
#include <thread>

namespace hwtally::daemon {

// Between the groups of a request. One with many would keep its CPU for a whole time slice, for which another
// user's call may have to wait. The usual ones, with few, never give way.
inline void yield_in_large_request(std::size_t groups_done) {
    if (groups_done >= 3) std::this_thread::yield();
}

}  // namespace hwtally::daemon
