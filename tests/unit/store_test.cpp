#include "daemon/store/store.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/os/descriptor.hpp"
#include "common/os/files.hpp"

namespace hwtally::daemon {
namespace {

using testing::HasSubstr;

constexpr const char *note_scripts[] = {"CREATE TABLE notes (words TEXT, bytes BLOB, weight REAL)",
                                        "ALTER TABLE notes ADD COLUMN stars INTEGER DEFAULT 3",
                                        "DELETE FROM notes; THIS IS NO SQL"};

class StoreTest : public testing::Test {
  protected:
    void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
    void TearDown() override {
        unlink(file().c_str());
        EXPECT_EQ(rmdir(folder_.c_str()), 0);
    }

    std::string file() const { return folder_ + "/hwtally.db"; }
    Store store(std::size_t scripts) const {
        return Store::in_folder(folder_, Migrations(note_scripts, scripts));
    }
    void add_note(std::size_t scripts) const {
        Store opened = store(scripts);
        Transaction transaction = opened.begin_writing();
        transaction.run("INSERT INTO notes (words, bytes, weight) VALUES (?, ?, ?)", "it's",
                        Blob{{"a\0b", 3}}, std::optional<int>());
        transaction.commit();
    }
    void expect_refusal(std::size_t scripts, const char *cause) const {
        const auto before = read_file(file());
        EXPECT_THAT([&] { add_note(scripts); }, testing::ThrowsMessage<Error>(HasSubstr(cause)));
        EXPECT_EQ(read_file(file()), before);
    }
    void overwrite(off_t place) const {
        const Descriptor opened(::open(file().c_str(), O_WRONLY));
        ASSERT_EQ(pwrite(opened.get(), "rubbish!", 8, place), 8);
    }

    std::string folder_ = testing::TempDir() + "hwtally-store-XXXXXX";
};

TEST_F(StoreTest, ReadingCreatesNothing) {
    EXPECT_FALSE(store(2).begin_reading().query("SELECT stars FROM notes").next());
    EXPECT_NE(access(file().c_str(), F_OK), 0);
}

TEST_F(StoreTest, OnlyItsOwnerCanReadTheFile) {
    const mode_t mask = umask(0);
    add_note(1);
    umask(mask);
    struct stat facts {};
    ASSERT_EQ(stat(file().c_str(), &facts), 0);
    EXPECT_EQ(facts.st_mode & 0777, 0600);
}

TEST_F(StoreTest, MigrationsKeepWhatWasStored) {
    add_note(1);
    Store newer = store(2);
    Transaction transaction = newer.begin_reading();
    Statement row = transaction.query("SELECT words, bytes, weight, stars FROM notes");
    std::string words, bytes;
    std::optional<std::uint64_t> weight = 1, stars;
    ASSERT_TRUE(row.next(words, bytes, weight, stars));
    EXPECT_EQ(words, "it's");
    EXPECT_EQ(bytes, std::string("a\0b", 3));
    EXPECT_EQ(weight, std::nullopt);
    EXPECT_EQ(stars, 3);
    EXPECT_FALSE(row.next());
}

TEST_F(StoreTest, RollsBackWhatWasNotCommitted) {
    add_note(1);
    EXPECT_EQ(store(1).begin_writing().run("DELETE FROM notes"), 1);
    EXPECT_EQ(store(1).begin_reading().integer("SELECT count(*) FROM notes"), 1);
}

TEST_F(StoreTest, GivesUpOnAnothersLockAndWorksAfterIt) {
    add_note(1);
    {
        Store other = store(1);
        Transaction held = other.begin_writing();
        held.run("DELETE FROM notes");
        EXPECT_THAT([&] { add_note(1); }, testing::ThrowsMessage<Error>(HasSubstr("another program keeps")));
    }
    add_note(1);
    EXPECT_EQ(store(1).begin_reading().integer("SELECT count(*) FROM notes"), 2);
}

TEST_F(StoreTest, FailedMigrationChangesNothing) {
    add_note(1);
    expect_refusal(3, "syntax error");
}

TEST_F(StoreTest, LeavesNewerUnreleasedAndForeignFilesAlone) {
    add_note(2);
    expect_refusal(1, "from a newer hwtally");
    Database(file()).run_script("PRAGMA user_version = 2");
    expect_refusal(2, "no release");
    unlink(file().c_str());
    Database(file()).run_script("CREATE TABLE theirs (x)");
    expect_refusal(2, "another program");
}

TEST_F(StoreTest, KeepsEachDamagedFileAndGoesOn) {
    std::vector<std::optional<std::string>> damaged;
    add_note(2);
    for (const off_t place : {4096, 0}) {
        overwrite(place);
        damaged.push_back(read_file(file()));
        add_note(2);
        EXPECT_EQ(store(2).begin_reading().integer("SELECT count(*) FROM notes"), 1);
    }
    for (std::size_t i = 0; i < damaged.size(); ++i) {
        const std::string kept = file() + ".damaged-" + std::to_string(i + 1);
        EXPECT_EQ(read_file(kept), damaged[i]);
        unlink(kept.c_str());
    }
}

}  // namespace
}  // namespace hwtally::daemon
