#include "daemon/jobs/cgroup.hpp"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

namespace hwtally::daemon {
namespace {

// The root of v2, with a folder that stands for its cpuset on v1.
std::optional<Cgroup> root_with_v1_cpuset(const std::string &folder) {
    for (const char *mount : {"/sys/fs/cgroup/unified", "/sys/fs/cgroup"}) {
        struct stat facts {};
        if (stat(mount, &facts) != 0) continue;
        stored::Place place;
        place.set_path("/");
        place.set_inode(facts.st_ino);
        place.set_v1_cpuset(folder);
        return Cgroup::again(place);
    }
    return std::nullopt;
}

TEST(Cgroup, ReadsACpusetOfVersion1WithOrWithoutThePrefix) {
    for (const char *file : {"/cpuset.effective_cpus", "/effective_cpus"}) {
        std::string folder = testing::TempDir() + "hwtally-cpuset-XXXXXX";
        ASSERT_NE(mkdtemp(folder.data()), nullptr);
        std::ofstream(folder + file) << "700-701\n";
        const auto cgroup = root_with_v1_cpuset(folder);
        std::filesystem::remove_all(folder);
        if (!cgroup) GTEST_SKIP() << "cgroup v2 is not mounted";
        EXPECT_EQ(cgroup->cpuset(), std::vector({700, 701})) << file;
    }
}

}  // namespace
}  // namespace hwtally::daemon
