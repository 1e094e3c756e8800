#include "common/os/files.hpp"

#include <dirent.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "common/error.hpp"
#include "common/os/descriptor.hpp"
#include "common/text/text.hpp"

namespace hwtally {

std::optional<std::string> read_file(const std::string &path, std::size_t limit, int folder) {
    // A service is handed secrets there, which it has no right to open anew.
    const Descriptor file(path == "/dev/stdin"
                              ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : openat(folder, path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
    if (!file) return std::nullopt;
    std::string text;
    std::array<char, 8192> buffer;
    while (text.size() <= limit) {
        const ssize_t size = read(file.get(), buffer.data(), buffer.size());
        if (size == 0) return text;
        if (size < 0 && errno != EINTR) return std::nullopt;
        if (size > 0) text.append(buffer.data(), static_cast<std::size_t>(size));
    }
    errno = EFBIG;
    return std::nullopt;
}

std::string read_setting(const std::string &path) {
    std::string text = read_file(path).value_or("");
    std::erase(text, '\0');  // Linux pads the aliases of hybrid CPUs with them
    return std::string(trimmed(text));
}

std::optional<std::vector<std::string>> list_folder(const std::string &path, int folder) {
    Descriptor opened(openat(folder, path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    DIR *listing = opened ? fdopendir(opened.get()) : nullptr;
    if (listing == nullptr) return std::nullopt;
    opened.release();
    std::vector<std::string> names;
    while (const dirent *entry = readdir(listing)) {
        if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
    }
    closedir(listing);
    std::sort(names.begin(), names.end());
    return names;
}

std::vector<std::string> names_in(const std::string &folder) {
    return list_folder(folder).value_or(std::vector<std::string>());
}

std::vector<int> read_range_list(const std::string &path) {
    return parse_range_list(read_setting(path)).value_or(std::vector<int>());
}

std::string_view proc_field(std::string_view text, std::string_view key) {
    while (!text.empty()) {
        const auto line = text.substr(0, text.find('\n'));
        const auto colon = line.find(':');
        if (colon != std::string_view::npos && trimmed(line.substr(0, colon)) == key) {
            return trimmed(line.substr(colon + 1));
        }
        text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
    return {};
}

std::uint64_t raise_file_limit() {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    getrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur;
}

void reserve_descriptors(std::uint64_t count) {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    const Descriptor any(open("/", O_PATH | O_CLOEXEC));
    const Descriptor last(
        fcntl(any.get(), F_DUPFD_CLOEXEC, std::min<std::uint64_t>(count, files.rlim_cur) - 1));
}

std::string installed_path(std::string_view relative) {
    std::array<char, PATH_MAX> buffer;
    const ssize_t size = readlink("/proc/self/exe", buffer.data(), buffer.size());
    if (size <= 0) {
        throw Error(Fault::system, "can't find this program's own file: " + errno_text(errno), "mount /proc");
    }
    std::string_view path(buffer.data(), static_cast<std::size_t>(size));
    for (int level = 0; level < 2; ++level) path = path.substr(0, path.rfind('/'));
    return std::string(path) + "/" + std::string(relative);
}

}  // namespace hwtally
