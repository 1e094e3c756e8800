#include <gtest/gtest.h>
#include <unistd.h>

#include <ctime>
#include <future>
#include <thread>

#include "daemon/policy/pace.hpp"

namespace hwtally::daemon {
namespace {

using namespace std::chrono_literals;

class PaceTest : public testing::Test {
  protected:
    const uid_t alice_ = geteuid() + 1, bob_ = geteuid() + 2;
    Quotas quotas_{QuotaLimits::defaults(2), 1024};
    Paces paces_{2, quotas_};
};

TEST_F(PaceTest, WorkIsPaidAtTheShareAndByItsUserAlone) {
    paces_.of(alice_)->book(1h);
    const auto first = paces_.of(alice_)->book(1s);
    EXPECT_EQ(paces_.of(alice_)->book(0s) - first, 4s);
    const auto due = paces_.of(bob_)->book(1s);
    EXPECT_LT(due, Pace::Clock::now());
    EXPECT_GT(paces_.of(alice_)->book(0s), Pace::Clock::now() + 2h);  // a debt outlasts its connections
    EXPECT_EQ(paces_.of(0), nullptr);
    EXPECT_EQ(paces_.of(geteuid()), nullptr);
}

TEST_F(PaceTest, OneWhoIsHeldBackGivesWayOnlyWhileAnotherWhoIsNotCalls) {
    const auto alice = paces_.of(alice_), bob = paces_.of(bob_);
    const auto now = Pace::Clock::now();
    const auto price = [](Pace &pace, Pace::Clock::time_point when) {
        const auto due = pace.book_arrival(1s, when);
        return pace.book(0s) - due;
    };
    alice->book_arrival(1h, now);
    EXPECT_EQ(price(*alice, now), 4s);  // not to herself

    bob->book_arrival(1h, now);
    EXPECT_EQ(price(*alice, now + 249ms), 12s);
    EXPECT_EQ(price(*bob, now + 249ms), 4s);
    EXPECT_EQ(price(*alice, now + 250ms), 4s);  // Bob's second call was held back
}

TEST_F(PaceTest, OneWhoIsWithinTheShareGivesWayToNobody) {
    const auto now = Pace::Clock::now();
    paces_.of(bob_)->book_arrival(1h, now);
    const auto alice = paces_.of(alice_);
    alice->book_arrival(1h, now);
    EXPECT_LT(alice->book(0s), Pace::Clock::now() + 4h);
}

TEST_F(PaceTest, AThreadsCpuTimeIsBookedToItsPayer) {
    const auto pace = paces_.of(alice_);
    pace->book(1h);
    const auto before = pace->book(0s);
    {
        const Pace::Bill bill(pace);
        EXPECT_EQ(Pace::Bill::payer(), pace);
        for (const auto start = clock(); clock() - start < CLOCKS_PER_SEC / 100;) continue;
    }
    EXPECT_EQ(Pace::Bill::payer(), nullptr);
    EXPECT_GE(pace->book(0s) - before, 4 * 9ms);
}

TEST_F(PaceTest, TheDaemonsStopEndsTheWaitForADebt) {
    paces_.of(alice_)->book(1h);
    auto served = std::async(std::launch::async, [this] { const Pace::Turn turn(paces_.of(alice_)); });
    EXPECT_EQ(served.wait_for(20ms), std::future_status::timeout);
    paces_.delays().end();
    EXPECT_EQ(served.wait_for(60s), std::future_status::ready);
}

TEST_F(PaceTest, ATurnThatNeverEndsHoldsUpTheNextOnlyForAWhile) {
    const auto began = Pace::Clock::now();
    const Pace::Turn stuck(paces_.of(alice_));
    std::thread([this] { const Pace::Turn next(paces_.of(alice_)); }).join();
    EXPECT_GE(Pace::Clock::now() - began, 250ms);
}

}  // namespace
}  // namespace hwtally::daemon
