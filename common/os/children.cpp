#include "common/os/children.hpp"

#include <unistd.h>

#include <algorithm>

#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally {

bool kernel_lists_children() {
    return access("/proc/thread-self/children", F_OK) == 0;
}

std::vector<pid_t> children_among_all_processes(pid_t pid) {
    std::vector<pid_t> children;
    for (const auto &name : names_in("/proc")) {
        const auto number = parse_unsigned(name);
        const std::string status = number ? read_file("/proc/" + name + "/status").value_or("") : "";
        if (number && proc_field(status, "PPid") == std::to_string(pid))
            children.push_back(static_cast<pid_t>(*number));
    }
    std::ranges::sort(children);
    return children;
}

std::vector<pid_t> children_of(pid_t pid) {
    if (!kernel_lists_children()) return children_among_all_processes(pid);
    std::vector<pid_t> children;
    const std::string tasks = formatted("/proc/{}/task/", pid);
    for (const auto &thread : names_in(tasks)) {
        const std::string listed = read_file(tasks + thread + "/children").value_or("");
        for (const auto child : words(listed))
            children.push_back(static_cast<pid_t>(parse_unsigned(child).value_or(0)));
    }
    std::ranges::sort(children);
    return children;
}

}  // namespace hwtally
