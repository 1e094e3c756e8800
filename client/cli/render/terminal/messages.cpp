#include "client/cli/render/terminal/messages.hpp"

#include <cerrno>
#include <cstdio>
#include <map>

#include "common/text/text.hpp"
#include "hwtally/error.h"

namespace hwtally::cli {
namespace {

// As <hwtally/error.h> lists them.
Fault fault_of(int status) {
    static const std::map<int, Fault> faults{
        {EINVAL, Fault::invalid},         {ENOENT, Fault::not_found},     {EACCES, Fault::denied},
        {EPERM, Fault::perf_denied},      {ENOTSUP, Fault::unsupported},  {EDQUOT, Fault::exhausted},
        {EALREADY, Fault::wrong_state},   {EAGAIN, Fault::unavailable},   {ECONNREFUSED, Fault::unavailable},
        {ECONNRESET, Fault::unavailable}, {ETIMEDOUT, Fault::unavailable}};
    return faults.contains(-status) ? faults.at(-status) : Fault::system;
}

}  // namespace

void print_error(const Error &error) {
    std::string text = "hwtally: " + printable(error.what()) + "\n";
    if (!error.remedy().empty()) text += "  " + printable(error.remedy()) + "\n";
    std::fputs(text.c_str(), stderr);
}

void print_warning(std::string_view text) {
    std::fprintf(stderr, "hwtally: warning: %s\n", printable(text).c_str());
}

int check(int status) {
    if (status >= 0) return status;
    const hwtally_error *error = hwtally_last_error();
    throw Error(fault_of(status), error->cause, error->remedy);
}

}  // namespace hwtally::cli
