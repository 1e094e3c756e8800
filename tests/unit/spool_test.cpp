#include "daemon/jobs/spool.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "common/os/files.hpp"

namespace hwtally::daemon {
namespace {

// A job's next step can end while the record of the one before is still on its way.
TEST(Spool, AnEarlierStepsRecordDoesNotAcknowledgeALaterOne) {
    std::string folder = testing::TempDir() + "hwtally-spool-XXXXXX";
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
    Store store = Store::in_folder(folder);
    SpoolOutcome outcome;

    const auto end_step = [&](std::uint64_t ended_ns, const std::string &record) {
        write_jobs(store, {.rows = {{1, ended_ns, "7", geteuid(), true, record}}}, {}, ended_ns);
    };
    const auto send = [&] {
        const JobRow row = list_jobs_for_spool(store, 1).at(0);
        outcome = write_to_spool(
            folder, {{{row.started_ns, row.ended_ns.value()}, row.id, "n", row.uid, row.record}});
    };
    const auto acknowledge = [&] { write_jobs(store, {.spooled = outcome.written}, {}, 0); };

    end_step(10, "first step");
    send();
    end_step(20, "both steps");
    acknowledge();
    ASSERT_EQ(list_jobs_for_spool(store, 1).size(), 1);
    send();
    acknowledge();
    EXPECT_TRUE(list_jobs_for_spool(store, 1).empty());
    EXPECT_TRUE(read_file(folder + "/7/n.job").value().starts_with("both steps"));
    std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace hwtally::daemon
