#pragma once

#include <fcntl.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hwtally {

// Where the kernel's descriptions of the machine are. Tests point these at a simulated node.
struct FileRoots {
    std::string sys = "/sys";
    std::string proc = "/proc";
};

// A whole file. On failure errno says why: EFBIG past the limit.
std::optional<std::string> read_file(const std::string &path, std::size_t limit = 16 << 20,
                                     int folder = AT_FDCWD);
// A one-value file of sysfs or procfs, trimmed; empty if it can't be read.
std::string read_setting(const std::string &path);
// The numbers in such a file that has a list like "0-3,8"; none if it can't be read.
std::vector<int> read_range_list(const std::string &path);

// The names in a folder, sorted. On failure errno says why.
std::optional<std::vector<std::string>> list_folder(const std::string &path, int folder = AT_FDCWD);
// The same, and none on failure.
std::vector<std::string> names_in(const std::string &folder);

// The value in a "key: value" line, as in /proc/PID/status; empty if there is none.
std::string_view proc_field(std::string_view text, std::string_view key);

// To the hard limit. Gives how many this process may then have open.
std::uint64_t raise_file_limit();

// Makes room for so many descriptors, or as many as the limit allows. Once a process has threads, each
// doubling of its table holds up all of them that open something, for some 15 ms. The room outlasts exec, but
// not fork.
void reserve_descriptors(std::uint64_t count);

// A path below the tree that this program was built or installed in, such as "share/hwtally/groups".
std::string installed_path(std::string_view relative);

}  // namespace hwtally
