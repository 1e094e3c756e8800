#include "daemon/registers/lease.hpp"

#include <set>

#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {

std::vector<int> Lease::cpus() const {
    std::set<int> all;
    for (const Setting &setting : settings) {
        if (!setting.wanted.empty()) all.insert(setting.cpus.begin(), setting.cpus.end());
    }
    return {all.begin(), all.end()};
}

std::string Lease::summary() const {
    std::vector<std::string> parts;
    for (const auto &[name, value] : changes) parts.push_back(formatted("{}={}", name, value));
    return formatted("{} on {}", joined(parts, ", "), cpus_text(cpus()));
}

std::string Lease::term_text() const {
    if (term == Term::connection) return "while its command runs";
    if (term == Term::job) return "until its job ends";
    if (term == Term::lasting) return "until it is undone";
    return formatted("for another {} s",
                     std::chrono::ceil<std::chrono::seconds>(deadline - Clock::now()).count());
}

}  // namespace hwtally::daemon
