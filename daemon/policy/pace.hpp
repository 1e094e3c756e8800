// Keeps each user to a share of the daemon's CPU time. Work beyond it is delayed, never dropped.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>

#include "daemon/policy/delays.hpp"
#include "daemon/policy/quotas.hpp"

namespace hwtally::daemon {

// One user's account. Thread-safe. Wherever a pointer to one is taken, null is a user without limits.
class Pace {
  public:
    using Clock = std::chrono::steady_clock;

    // While it exists, its thread's CPU time is booked to the account.
    class Bill {
      public:
        explicit Bill(std::shared_ptr<Pace> payer);
        Bill(const Bill &) = delete;
        ~Bill();

        // Who pays for this thread, and so for any that it starts.
        static std::shared_ptr<Pace> payer();
        // Books what this thread has used so far, and tells when it may go on.
        static Clock::time_point settle();

      private:
        std::chrono::nanoseconds unbooked();

        const std::shared_ptr<Pace> payer_;
        std::chrono::nanoseconds booked_until_{};
    };

    // The right to have one request served. What a request costs is known only afterwards, so a user's are
    // served one at a time.
    class Turn {
      public:
        // Waits for it. Throws if too many are waiting.
        explicit Turn(std::shared_ptr<Pace> pace);
        Turn(const Turn &) = delete;
        ~Turn();

      private:
        const std::shared_ptr<Pace> pace_;
        const Bill bill_;
        std::uint64_t number_ = 0;
        std::chrono::nanoseconds cpu_time_before_{};
    };

    // Who last called without being held back. Thread-safe, and common to all accounts.
    class RightOfWay {
      public:
        void claim(const Pace &caller, Clock::time_point now);
        bool is_anothers(const Pace &caller, Clock::time_point now) const;

      private:
        mutable std::mutex mutex_;
        const Pace *holder_ = nullptr;  // only compared
        Clock::time_point until_;
    };

    // share is of one CPU.
    Pace(double share, const Quotas &quotas, const Delays &delays, RightOfWay &right_of_way)
        : share_(share), quotas_(quotas), delays_(delays), right_of_way_(right_of_way) {}

    // Books work, and tells when it may begin.
    Clock::time_point book(std::chrono::nanoseconds work);
    // The same for a connection or a call that arrives. A user who is held back gives way to one who is not.
    Clock::time_point book_arrival(std::chrono::nanoseconds work, Clock::time_point now = Clock::now());
    bool is_in_debt() const;
    // How many calls the user may have in progress.
    std::uint64_t most_calls() const;

  private:
    Clock::time_point with(Clock::time_point paid_until, std::chrono::nanoseconds work) const;

    const double share_;
    const Quotas &quotas_;
    const Delays &delays_;
    RightOfWay &right_of_way_;
    std::mutex door_;  // held by the one that is next in turn; taken first
    mutable std::mutex mutex_;
    std::condition_variable turn_ended_;
    Clock::time_point paid_until_;
    Clock::time_point turns_paid_until_;
    Clock::time_point latest_turn_began_;
    std::uint64_t latest_turn_ = 0;
    bool latest_turn_has_ended_ = true;
    std::uint64_t waiting_ = 0;
};

// Thread-safe.
class Paces {
  public:
    Paces(std::size_t cpus, const Quotas &quotas);

    // Null for root and the daemon's own user, who could stop the daemon anyway.
    std::shared_ptr<Pace> of(uid_t uid);
    // Whatever waits for a debt waits here.
    Delays &delays() { return delays_; }

  private:
    const double share_;
    const Quotas &quotas_;
    const uid_t own_uid_;
    Delays delays_;
    Pace::RightOfWay right_of_way_;
    std::mutex mutex_;
    std::map<uid_t, std::shared_ptr<Pace>> accounts_;
};

}  // namespace hwtally::daemon
