#pragma once

#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace hwtally {

enum class Fault {
    usage,        // the command line is wrong
    invalid,      // a request or a file is malformed
    not_found,    // no such group, event, process, session or file
    denied,       // the daemon's policy refuses
    perf_denied,  // the kernel refuses perf_event altogether
    unsupported,  // this machine can't do it
    exhausted,    // a quota or limit is reached
    wrong_state,  // not at this point in a session's life
    unavailable,  // no daemon, or it went away
    system,       // any other failure
};

// The one exception of the C++ code: what() is the cause, remedy() says what to do about it.
class Error : public std::runtime_error {
  public:
    Error(Fault fault, const std::string &cause, std::string remedy)
        : std::runtime_error(cause), fault_(fault), remedy_(std::move(remedy)) {}

    Fault fault() const { return fault_; }
    const std::string &remedy() const { return remedy_; }

    // The same error, with where it happened (such as "FILE:LINE") in front.
    Error at(const std::string &place) const { return {fault_, place + ": " + what(), remedy_}; }

  private:
    Fault fault_;
    std::string remedy_;
};

inline std::string errno_text(int number) {
    return std::generic_category().message(number);
}

}  // namespace hwtally
