#include "daemon/calibrations/last_check.hpp"

#include <cerrno>
#include <chrono>

#include "common/os/descriptor.hpp"
#include "common/os/files.hpp"
#include "common/os/write_all.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {
namespace {

std::string path_of_last_check(const Store &store) {
    return store.path() + ".check";
}

}  // namespace

void store_check(const Store &store, const v1::StoreCheckRequest &check) {
    if (!(check.performance() >= 0 && check.performance() < 1e3))
        throw Error(Fault::invalid, "the check's performance is no ratio", "give one such as 0.97");
    v1::GetHealthResponse kept;
    kept.set_checked_unix_ns(
        std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count());
    kept.set_check_has_passed(check.has_passed());
    kept.set_check_performance(check.performance());
    const std::string path = path_of_last_check(store);
    std::string draft = path + ".XXXXXX";
    const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
    if (file && write_all(file.get(), kept.SerializeAsString()) && rename(draft.c_str(), path.c_str()) == 0)
        return;
    const int cause = errno;
    if (file) unlink(draft.c_str());
    throw Error(Fault::system, formatted("can't write {}: {}", printable(path), errno_text(cause)),
                "free space on that disk");
}

void add_last_check(const Store &store, v1::GetHealthResponse &health) {
    v1::GetHealthResponse kept;
    if (kept.ParseFromString(read_file(path_of_last_check(store)).value_or(""))) health.MergeFrom(kept);
}

}  // namespace hwtally::daemon
