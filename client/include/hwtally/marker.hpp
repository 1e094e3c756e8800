// Regions that end with their scope, however it is left. For C++11 and later; see <hwtally/marker.h>.
#ifndef HWTALLY_MARKER_HPP
#define HWTALLY_MARKER_HPP

#include <cstddef>
#include <string>

#include "hwtally/marker.h"

namespace hwtally {

template <int (*Start)(const char *), int (*Stop)(const char *)>
class BasicRegion {
  public:
    // A literal is used in place, which is the fastest.
    template <std::size_t Size>
    explicit BasicRegion(const char (&name)[Size]) noexcept : name_(name), status_(Start(name_)) {}

    // A buffer, pointer, string or string_view is copied, so it may change or go before the scope ends.
    template <typename Text>
    explicit BasicRegion(Text &&name)  // NOLINT(bugprone-forwarding-reference-overload): a region is no text
        : copy_(hwtally_marker_is_active() != 0 ? copy_of(name) : std::string()),
          name_(copy_.c_str()),
          status_(Start(name_)) {}

    BasicRegion(const BasicRegion &) = delete;
    BasicRegion &operator=(const BasicRegion &) = delete;

    // In a recursion, a thread's region is open already, and the outermost scope alone stops it.
    ~BasicRegion() {
        if (status_ == 0) Stop(name_);
    }

    // What the start returned.
    int status() const noexcept { return status_; }

  private:
    static std::string copy_of(const char *name) { return name == nullptr ? "" : name; }

    // NOLINTNEXTLINE(readability-redundant-typename): programs before C++20 need it
    template <typename Text, typename = typename Text::traits_type>
    static std::string copy_of(const Text &name) {
        return std::string(name.data(), name.size());
    }

    std::string copy_;
    const char *name_;
    int status_;
};

// Counts the calling thread.
using Region = BasicRegion<hwtally_marker_start, hwtally_marker_stop>;
// Counts all threads of the process.
using ProcessRegion = BasicRegion<hwtally_marker_start_process, hwtally_marker_stop_process>;

}  // namespace hwtally

// Unless HWTALLY_MARKERS is defined, these compile to nothing, and the program needs no library.
#ifdef HWTALLY_MARKERS
#define HWTALLY_MARKER_JOIN(prefix, number) prefix##number
#define HWTALLY_MARKER_GUARD(number) HWTALLY_MARKER_JOIN(hwtally_region_, number)
#define HWTALLY_MARKER_SCOPE(name)                              \
    const ::hwtally::Region HWTALLY_MARKER_GUARD(__COUNTER__) { \
        name                                                    \
    }
#define HWTALLY_MARKER_PROCESS_SCOPE(name)                             \
    const ::hwtally::ProcessRegion HWTALLY_MARKER_GUARD(__COUNTER__) { \
        name                                                           \
    }
#else
#define HWTALLY_MARKER_SCOPE(name) static_cast<void>(sizeof(name))
#define HWTALLY_MARKER_PROCESS_SCOPE(name) static_cast<void>(sizeof(name))
#endif

#endif
