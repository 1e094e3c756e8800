#include "daemon/gateway/subjects.hpp"

#include <cerrno>

#include "common/error.hpp"
#include "common/os/input_file.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::gateway {

std::vector<std::string> read_subjects(const std::string &path) {
    constexpr const char *remedy =
        "list one client a line, as 'openssl x509 -noout -subject -nameopt RFC2253' prints it, or as "
        "DNS:NAME";
    constexpr std::size_t largest_list = 1 << 20;
    // Within a subject, '#' is a letter like any other.
    const FindComment whole_line = [](std::string_view line) {
        return trimmed(line).starts_with('#') ? 0 : line.size();
    };
    const auto text = read_input_file(path, largest_list, "a list of subjects", whole_line);
    if (!text)
        throw Error(Fault::invalid, formatted("can't read {}: {}", in_quotes(path), errno_text(errno)),
                    remedy);
    std::vector<std::string> subjects;
    std::size_t number = 0;
    for (std::string_view line : split(*text, '\n')) {
        ++number;
        line = trimmed(line);
        if (line.empty() || line.starts_with('#')) continue;
        if (const std::string_view label = "subject=";
            equal_ignoring_case(line.substr(0, label.size()), label))
            line = trimmed(line.substr(label.size()));
        if (equal_ignoring_case(line.substr(0, 4), "DNS:")) {
            subjects.push_back("DNS:" + lowercase(trimmed(line.substr(4))));
        } else if (contains(line, "=") && !contains(line, " = ") && !line.starts_with('/')) {
            subjects.emplace_back(line);
        } else {
            throw Error(Fault::invalid, formatted("{}:{}: {} is no subject", path, number, in_quotes(line)),
                        remedy);
        }
    }
    return subjects;
}

}  // namespace hwtally::gateway
