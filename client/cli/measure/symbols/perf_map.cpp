#include "client/cli/measure/symbols/perf_map.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {

void name_from_perf_map(pid_t pid, std::time_t since, std::map<std::uint64_t, std::string> &names) {
    const std::string path = formatted("/tmp/perf-{}.map", pid);
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
        status.st_mtime < since)
        return;
    const auto hexadecimal = [](std::string_view word) {
        return parse_unsigned(word, word.starts_with("0x") ? 0 : 16);
    };
    const std::string text = read_file(path, 1 << 30).value_or("");
    for (const std::string_view line : split(text, '\n')) {
        const auto fields = words(line);
        if (fields.size() < 3) continue;
        const auto start = hexadecimal(fields[0]), size = hexadecimal(fields[1]);
        if (!start || !size) continue;
        for (auto named = names.lower_bound(*start); named != names.end() && named->first - *start < *size;
             ++named)
            named->second = trimmed(line.substr(fields[2].data() - line.data()));
    }
}

}  // namespace hwtally::cli
