#include "daemon/registers/counter_claims.hpp"

#include <gtest/gtest.h>

#include <filesystem>

namespace hwtally::daemon {
namespace {

TEST(CounterClaims, OneThatIsGivenBackIsForgottenInTimeAndOneInUseIsNot) {
    std::string folder = testing::TempDir() + "hwtally-claims-XXXXXX";
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
    Store store = Store::in_folder(folder);
    const FileRoots roots;
    Ledger ledger(store, roots);
    const auto stored = [&] { return counter_claims_of_boot(store, ledger.boot_id()); };
    const CounterClaim kept{0, 0x304}, given_back{1, 0xc04};
    {
        CounterClaims claims(ledger, std::chrono::milliseconds(5));
        for (const CounterClaim &claim : {kept, kept, given_back}) claims.take(claim);
        EXPECT_EQ(stored().size(), 2U);
        for (const CounterClaim &claim : {kept, given_back}) claims.give_back(claim);
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
        while (stored().size() > 1 && std::chrono::steady_clock::now() < deadline)
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        EXPECT_EQ(stored(), std::vector{kept});
    }
    std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace hwtally::daemon
