#include <hwtally/marker.hpp>
#include <string>

#include "work.h"

namespace {

void recurse(int depth) {
    HWTALLY_MARKER_SCOPE(__func__);
    if (depth > 1) recurse(depth - 1);
    touch(1000);
}

void fail() {
    HWTALLY_MARKER_SCOPE("thrown");
    touch(2000);
    throw 1;
}

}  // namespace

int main() {
    recurse(4);
    try {
        fail();
    } catch (int) {
        touch(500);
    }
    {
        char buffer[] = "buffer";
        HWTALLY_MARKER_SCOPE(buffer);
        buffer[0] = 'x';
        HWTALLY_MARKER_SCOPE(("a temporary that is on the heap " + std::to_string(1)).c_str());
        HWTALLY_MARKER_SCOPE(std::string("string"));
        touch(3000);
    }
    HWTALLY_MARKER_PROCESS_SCOPE("all threads");
    HWTALLY_MARKER_SCOPE("one thread");
    touch(1000);
    touch_on_another_thread(5000);
}
