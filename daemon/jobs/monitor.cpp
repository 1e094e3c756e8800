// Drives the running jobs: for callers, at each tick, and when a cgroup changes. The work is done on the
// jobs' thread. What may wait for a disk, as storing and ending leases do, is done outside it.
#include "daemon/jobs/jobs.hpp"
#include "daemon/systemd/journal.hpp"

namespace hwtally::daemon {

namespace {

constexpr std::chrono::milliseconds young_period(250);

}  // namespace

Jobs::Jobs(const Engine &engine, Store &store, std::function<void()> check_rights)
    : context_{engine, engine.node(), engine.quotas(), engine.configuration().jobs},
      store_(store),
      check_rights_(std::move(check_rights)) {
    load();
    writer_.write_soon();
    engine.claims().set_listener([this](const std::list<Claim> &claims) { jobs_.set_claims(claims); });
    thread_.watch(jobs_.cgroup_events_descriptor(),
                  [this] { apply_unasked(&RunningJobs::handle_cgroup_events); });
}

Jobs::~Jobs() {  // NOLINT(bugprone-exception-escape): only starting the thread can fail, and it runs
    tick_timer_.stop();
    young_timer_.stop();
    gpu_watch_.stop();
    rights_timer_.stop();
    thread_.watch(-1, nullptr);
    context_.engine.claims().set_listener(nullptr);
    thread_.call([this] { jobs_.hand_over(); });  // unknown to the table: the jobs have not ended
    writer_.finish();
}

void Jobs::load() {
    auto records = writer_.load();
    if (!records) return set_tick_timer();
    is_loaded_ = true;
    // In one step, so that a job which has ended gets no rights back.
    writer_.take_spares(std::chrono::seconds(1), [&](std::vector<SpareRecord> spares) {
        apply_unasked([&](RunningJobs &jobs) {
            jobs.resume(std::move(*records));
            jobs.recover(std::move(spares));
        });
    });
    check_rights();
}

void Jobs::apply(const Work &work) {
    try {
        work(jobs_);
    } catch (...) {
        publish();  // it may have ended a job first
        throw;
    }
    publish();
}

void Jobs::apply_unasked(const Work &work) {
    try {
        apply(work);
    } catch (const std::exception &error) {
        journal(Priority::error, "job-monitor-failed", error.what());
    }
    if (!jobs_.is_empty() || writer_.awaits_spares()) set_tick_timer();
    writer_.write_soon();
}

void Jobs::publish() {
    auto infos = jobs_.take_changed_infos();
    if (!infos) return;
    if (!jobs_.is_empty()) set_tick_timer();
    writer_.write_soon();
    context_.engine.jobs().publish(std::move(*infos));
    if (!jobs_.is_empty()) {
        young_timer_.run_at(next_on_grid(Timer::Clock::now(), young_period));
        gpu_watch_.wake();
    }
    ++table_version_;
    rights_timer_.run_soon();
}

// Of two at once, the slower may set an older version. That only costs one check more.
void Jobs::check_rights() {
    const std::uint64_t version = table_version_;
    if (version == checked_version_) return;
    check_rights_();
    checked_version_ = version;
}

void Jobs::call(const Work &work) {
    thread_.call([&] { apply(work); });
    check_rights();
}

void Jobs::set_tick_timer() {
    tick_timer_.run_at(next_on_grid(Timer::Clock::now(), context_.settings.period));
}

void Jobs::look_at_young_jobs() {
    thread_.call([this] {
        if (jobs_.look_at_young_jobs()) young_timer_.run_at(next_on_grid(Timer::Clock::now(), young_period));
    });
}

bool Jobs::add_gpu_look(const GpuLook &look) {
    bool has_jobs = false;
    thread_.call([&] {
        jobs_.add_gpu_look(look);
        has_jobs = !jobs_.is_empty();
    });
    return has_jobs;
}

void Jobs::tick() {
    try {
        if (!is_loaded_) {
            load();
        } else if (writer_.awaits_spares()) {
            // The spool was slow, or not there, at the start.
            writer_.take_spares({}, [&](std::vector<SpareRecord> spares) {
                apply_unasked([&](RunningJobs &jobs) { jobs.recover(std::move(spares)); });
            });
        }
        context_.engine.claims().refresh();
    } catch (const std::exception &error) {
        journal(Priority::error, "job-monitor-failed", error.what());
    }
    thread_.call([this] { apply_unasked(&RunningJobs::tick); });
}

}  // namespace hwtally::daemon
