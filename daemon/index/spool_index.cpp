#include "daemon/index/spool_index.hpp"

#include <malloc.h>

#include <future>

#include "common/os/job_names.hpp"
#include "common/text/checksum.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/index/spool_scan.hpp"
#include "daemon/systemd/journal.hpp"
#include "daemon/threads/condition.hpp"
#include "daemon/threads/published.hpp"

namespace hwtally::daemon {

struct SpoolIndex::Feed : std::enable_shared_from_this<Feed> {
    using Clock = Timer::Clock;

    Feed(const Store &store, const JobSettings &settings, bool is_private)
        : index(Store::beside(store,
                              is_private ? formatted("index-{:08x}", checksum_of(settings.spool)) : "index",
                              index_migrations())),
          scan(index, settings, is_private, progress) {}

    // Gives the number of a round that begins from now on.
    std::uint64_t ask_for_round() {
        const std::uint64_t round = ++asked;
        if (is_running.exchange(true)) return round;
        try {
            run_in_background([self = shared_from_this()] { self->run(); });
        } catch (...) {
            is_running = false;
            throw;
        }
        return round;
    }

    void run() {
        do {
            const std::uint64_t round = asked, progress_before = progress;
            try {
                scan.catch_up();
                end_round(round, std::nullopt);
                // A batch's logs are read after it, so they serve what was asked before the one before.
                scan.scan_if_due([this, earlier = round]() mutable {
                    end_round(std::exchange(earlier, asked), std::nullopt);
                });
            } catch (const Error &error) {
                if (!*failure.get()) journal(Priority::error, "job-index-failed", error);
                end_round(round, error);
            } catch (const std::exception &error) {
                end_round(round, Error(Fault::system, error.what(), "check the daemon's limit on memory"));
            }
            // The next round may run on another thread, whose arena would then grow beside this one's.
            if (progress != progress_before) malloc_trim(0);
            is_running = false;
        } while (asked > served && !is_running.exchange(true));
    }

    void end_round(std::uint64_t round, std::optional<Error> error) {
        failure.set(std::move(error));
        ended_at = Clock::now();
        served = std::max(served.load(), round);
        round_has_ended.notify();
    }

    Store index;
    std::atomic<std::uint64_t> progress = 0, asked = 0, served = 0;
    SpoolScan scan;  // for the one task that is running
    std::atomic<bool> is_running = false;
    std::atomic<Clock::time_point> ended_at{Clock::time_point::min()};
    Published<std::optional<Error>> failure;
    Condition round_has_ended;
};

SpoolIndex::SpoolIndex(const Store &store, const JobSettings &settings, bool is_private)
    : feed_(std::make_shared<Feed>(store, settings, is_private)) {
    if (settings.keeps_index) timer_.run_soon();
}

void SpoolIndex::on_timer() {
    try {
        feed_->ask_for_round();
    } catch (const std::exception &error) {
        journal(Priority::error, "job-index-failed", error.what());
    }
    timer_.run_at(Timer::Clock::now() + std::chrono::seconds(30));
}

std::optional<Error> SpoolIndex::failure() const {
    return *feed_->failure.get();
}

void SpoolIndex::ask(const std::function<void(Database &)> &question, v1::JobIndexState &state) {
    constexpr std::chrono::seconds patience(2), recent(30);
    const auto asked_at = Timer::Clock::now();
    const std::uint64_t round = feed_->ask_for_round();
    const bool is_current =
        feed_->round_has_ended.wait_until(asked_at + patience, [&] { return feed_->served >= round; });
    // On a slow file server, no round may ever end in time.
    state.set_is_catching_up(!is_current && feed_->ended_at.load() < asked_at - recent);
    state.set_progress(feed_->progress);
    if (state.is_catching_up()) return;
    if (const auto error = failure()) throw Error(*error);
    Transaction reading = feed_->index.begin_reading();
    state.set_unusable_records(reading.integer("SELECT sum(unusable) FROM folders WHERE unusable > 0"));
    question(reading);
}

void read_from_spool(const std::string &spool, const std::string &id, std::optional<uid_t> uid,
                     v1::ReadSpoolResponse &response) {
    constexpr int most_readers = 8;
    constexpr std::size_t most_bytes = 96 << 20;
    static std::atomic<int> readers = 0;
    check_job_id(id);
    const auto task = std::make_shared<std::packaged_task<v1::ReadSpoolResponse()>>([=] {
        v1::ReadSpoolResponse found;
        std::size_t bytes = 0;
        const SpoolFolderReport report = read_spooled_jobs(spool, spool_name(id), [&](v1::Job &job) {
            if (job.uid() == uid.value_or(job.uid()) && (bytes += job.ByteSizeLong()) < most_bytes)
                *found.add_jobs() = std::move(job);
        });
        if (bytes >= most_bytes)
            throw Error(Fault::exhausted, "the job's records are too large to be sent",
                        "read the spool as root");
        for (const std::string &fault :
             uid &&found.jobs().empty() ? std::vector<std::string>() : report.faults)
            found.add_faults(valid_utf8(fault));
        return found;
    });
    auto outcome = task->get_future();
    if (readers < most_readers) {
        run_in_background([task] {
            ++readers;
            (*task)();
            --readers;
        });
        if (outcome.wait_for(std::chrono::seconds(20)) == std::future_status::ready)
            return void(response = outcome.get());
    }
    throw Error(Fault::unavailable, formatted("the spool {} does not answer", in_quotes(spool)),
                "check its file server, and try again");
}

}  // namespace hwtally::daemon
