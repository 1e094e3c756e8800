#include "daemon/index/node_index.hpp"

#include "daemon/jobs/job_message.hpp"

namespace hwtally::daemon {

v1::Job NodeIndex::entry_of(const JobReport &report) {
    v1::Job message;
    encode(report, {}, node_, store_, message);
    message.clear_accounts();
    return index_entry_of(message, true);
}

// Gives whether it has. Two that run at once add the same entries, which does no harm.
bool NodeIndex::catch_up() {
    constexpr std::uint64_t batch = 500;
    const auto deadline = Timer::Clock::now() + std::chrono::seconds(1);
    const auto last = find_last_ended_job(store_);
    const std::uint64_t end_ns = last ? last->ended_ns.value_or(0) : 0;
    std::uint64_t place_ns = [&] {
        Transaction reading = index_.begin_reading();
        return find_mark(reading, "store").place;
    }();
    if (place_ns > end_ns) place_ns = 0;  // the store has been replaced
    while (place_ns < end_ns && Timer::Clock::now() < deadline) {
        const std::vector<JobRow> rows = list_jobs_ended_after(store_, place_ns, batch);
        place_ns = rows.empty() ? end_ns : rows.back().ended_ns.value_or(end_ns);
        std::vector<v1::Job> entries;
        for (const JobRow &row : rows) {
            if (!row.is_damaged) entries.push_back(entry_of(JobReport::of_ended(record_of(row))));
        }
        Transaction filling = begin_filling(index_);
        for (v1::Job &entry : entries) add_to_index(filling, {std::move(entry)});
        set_mark(filling, "store", {"", place_ns});
        if (place_ns >= end_ns) expire_index(filling, settings_.retention.days);
        filling.commit();
        progress_ += rows.size();
    }
    return place_ns >= end_ns;
}

void NodeIndex::ask(Jobs &jobs, std::optional<uid_t> uid, const std::function<void(Database &)> &question,
                    v1::JobIndexState &state) {
    // In this order, a job that ends meanwhile is there twice, which the index knows how to take.
    std::vector<v1::Job> running;
    for (const JobReport &report : jobs.list({.uid = uid})) running.push_back(entry_of(report));
    jobs.writer().write_now();
    if (const auto failure = jobs.writer().store_failure()) throw Error(*failure);
    state.set_is_catching_up(!catch_up());
    state.set_progress(progress_);
    if (state.is_catching_up()) return;
    Transaction never_committed = begin_filling(index_);
    for (v1::Job &entry : running) add_to_index(never_committed, {std::move(entry)});
    question(never_committed);
}

}  // namespace hwtally::daemon
