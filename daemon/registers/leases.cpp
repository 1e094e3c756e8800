#include "daemon/registers/leases.hpp"

#include <algorithm>
#include <set>

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/policy/accounts.hpp"
#include "daemon/systemd/journal.hpp"

namespace hwtally::daemon {
namespace {

constexpr std::chrono::seconds retry_period(1);
constexpr std::size_t most_ended_spans = 4096;

void log_lease(Priority priority, std::string_view event, const Lease &lease, const std::string &what) {
    journal(priority, event, formatted("lease {} of uid {} {}", lease.id, lease.uid, what),
            {{"LEASE", std::to_string(lease.id)},
             {"UID", std::to_string(lease.uid)},
             {"CPUS", range_list(lease.cpus())}});
}

std::string user_text(uid_t uid) {
    const auto name = user_name(uid);
    return name ? formatted("{} (uid {})", *name, uid) : formatted("uid {}", uid);
}

std::vector<Setting> those_with_values(std::vector<Setting> settings) {
    std::erase_if(settings, [](const Setting &setting) { return setting.wanted.empty(); });
    return settings;
}

bool is_change(const std::pair<const Lease *, const Setting *> &layer) {
    return !layer.second->wanted.empty();
}

}  // namespace

Error no_such_lease(std::uint64_t id) {
    return {Fault::not_found, formatted("there is no lease {}", id),
            "it may have ended already; 'hwtally status' lists those in force"};
}

Leases::~Leases() {
    timer_.stop();
    try {
        const std::lock_guard lock(mutex_);
        finish_each([](const Lease &lease) { return !lease.is_lasting; }, "the daemon is stopping");
    } catch (const std::exception &) {
        return;  // the next daemon finds them in the store
    }
}

void Leases::recover() {
    const std::lock_guard lock(mutex_);
    try {
        if (undo_log_.exists()) take_over_stored();
        is_recovered_ = is_recovered_ || !undo_log_.exists();
    } catch (const Error &error) {
        journal(Priority::warning, "lease-trouble", error.at("can't look for settings to restore"));
    }
    if (leases_.empty()) limits_.remember_all();
    if (!is_recovered_ || !leases_.empty()) wake_timer();
}

void Leases::take_over_stored() {
    for (LeaseRow &row : leases_of_boot(undo_log_.store(), undo_log_.boot_id())) {
        const std::uint64_t id = row.id;
        Lease &lease = leases_[id] = {std::move(row), Term::lasting};
        if (lease.is_lasting) {
            spans_.push_back({lease.id, lease.summary(), lease.changes, lease.cpus(), Lease::Clock::now()});
        } else {
            lease.term = Term::connection;
        }
    }
    is_recovered_ = true;
    finish_each([](const Lease &lease) { return !lease.is_lasting; }, "the daemon has restarted");
}

Leases::Layers Leases::layers() const {
    Layers layers;
    for (const auto &[id, lease] : leases_) {
        for (const Setting &setting : lease.settings) layers[setting.knob].emplace_back(&lease, &setting);
    }
    return layers;
}

// A user's own lease gives way, unless a command runs under it and relies on its value.
void Leases::refuse_conflicts(const Lease &lease, const Layers &below) const {
    for (const Setting &setting : lease.settings) {
        const auto found = below.find(setting.knob);
        if (setting.wanted.empty() || found == below.end()) continue;
        for (const auto &[other, held] : found->second) {
            if (other->trouble || held->wanted.empty()) continue;
            if (other->uid == lease.uid &&
                (other->term != Term::connection || held->wanted == setting.wanted))
                continue;
            throw Error(Fault::wrong_state,
                        formatted("{} holds lease {} {}: {}", user_text(other->uid), other->id,
                                  other->term_text(), other->summary()),
                        "choose other CPUs, or wait until it ends; 'hwtally status' lists the leases");
        }
    }
}

void Leases::fill_originals(Lease &lease, const Layers &below) const {
    for (Setting &setting : lease.settings) {
        // A CPU that has come online since shows the value that its sibling's lease has set.
        auto found = below.find(setting.knob);
        for (auto cpu = setting.cpus.begin(); found == below.end() && cpu != setting.cpus.end(); ++cpu) {
            Knob sibling = setting.knob;
            sibling.cpu = *cpu;
            found = below.find(sibling);
        }
        if (found == below.end()) {
            setting.original = read_knob(access_, setting.knob);
            continue;
        }
        const auto changed = std::ranges::find_if(found->second, is_change);
        setting.original =
            (changed == found->second.end() ? found->second.front() : *changed).second->original;
    }
}

// After the lease is stored, since finding out takes writes.
void Leases::correct_throttled_originals(Lease &lease, const Layers &below) {
    std::vector<Setting *> first_changes;
    for (Setting &setting : lease.settings) {
        const auto found = below.find(setting.knob);
        if (!setting.wanted.empty() &&
            (found == below.end() || std::ranges::none_of(found->second, is_change)))
            first_changes.push_back(&setting);
    }
    if (limits_.correct_originals(first_changes)) reduce_lease(undo_log_.store(), lease.id, lease.settings);
}

Lease Leases::begin(Lease request) {
    const std::lock_guard lock(mutex_);
    if (!is_recovered_) take_over_stored();
    const auto is_own = [&](const auto &entry) {
        return account_of(entry.second.uid) == account_of(request.uid);
    };
    if (std::cmp_greater_equal(std::ranges::count_if(leases_, is_own), most_per_user)) {
        throw Error(Fault::exhausted, formatted("you hold {} leases already", most_per_user),
                    "end some with 'hwtally features --undo' or 'hwtally frequency --undo'");
    }
    const Layers below = layers();
    refuse_conflicts(request, below);
    fill_originals(request, below);
    request.began = time(nullptr);
    request.id = leases_.empty() ? 0 : leases_.rbegin()->first;  // the file may have been replaced
    request.id = add_lease(undo_log_.store(), undo_log_.boot_id(), request);

    Lease &lease = leases_[request.id] = std::move(request);
    wake_timer();
    log_lease(Priority::notice, "lease-began", lease,
              formatted("sets {}, {}", lease.summary(), lease.term_text()));
    const auto began = Lease::Clock::now();
    try {
        correct_throttled_originals(lease, below);
        apply_settings(access_, those_with_values(lease.settings));
        // Only now: a crash must not leave half of it for good.
        if (lease.term == Term::lasting) set_lease_lasting(undo_log_.store(), lease.id, true);
    } catch (const Error &error) {
        finish(lease, error.what());
        throw;
    }
    lease.is_lasting = lease.term == Term::lasting;
    spans_.push_back({lease.id, lease.summary(), lease.changes, lease.cpus(), began});
    end_hidden_by(lease);
    return lease;
}

// So that a script that steps through frequencies holds one lease, not one for each step.
void Leases::end_hidden_by(const Lease &lease) {
    if (lease.term == Term::connection) return;
    std::set<Knob> changed;
    for (const Setting &setting : those_with_values(lease.settings)) changed.insert(setting.knob);
    const auto is_covered = [&](const Setting &setting) {
        return setting.wanted.empty() || changed.contains(setting.knob);
    };
    finish_each(
        [&](const Lease &other) {
            return other.id != lease.id && !other.trouble && other.term == lease.term &&
                   other.job == lease.job && std::ranges::all_of(other.settings, is_covered);
        },
        formatted("lease {} takes its place", lease.id));
}

// Each knob goes to the value of the newest other lease, or else to its original. What is left in the lease
// afterwards has failed.
std::optional<Error> Leases::restore(Lease &lease) {
    const Layers all = layers();
    std::vector<Setting> due, targets;
    for (const Setting &setting : those_with_values(lease.settings)) {
        Setting target = setting;
        target.wanted = setting.original;
        bool is_hidden = false;
        for (const auto &[other, held] : all.at(setting.knob)) {
            if (other == &lease || other->trouble || held->wanted.empty()) continue;
            target.wanted = held->wanted;
            is_hidden = other->id > lease.id;
        }
        if (is_hidden) continue;
        due.push_back(setting);
        targets.push_back(std::move(target));
    }
    const auto failures = restore_settings(access_, targets);
    std::vector<Setting> left;
    for (const auto &failure : failures) left.push_back(due[failure.first]);
    const bool has_progress = left.empty() || left.size() < lease.settings.size();
    lease.settings = left;
    try {
        if (has_progress) reduce_lease(undo_log_.store(), lease.id, left);
    } catch (const Error &error) {
        return left.empty() ? error.at("its settings are back, but its record is left") : error;
    }
    return failures.empty() ? std::nullopt : std::optional(failures.begin()->second);
}

std::optional<Error> Leases::finish(Lease &lease, const std::string &reason) {
    const Lease before = lease;
    try {
        if (lease.is_lasting) set_lease_lasting(undo_log_.store(), lease.id, false);
        lease.is_lasting = false;
        lease.trouble = restore(lease);
    } catch (const Error &error) {
        lease.trouble = error;
    }
    if (auto trouble = lease.trouble) {
        if (!before.trouble) {
            log_lease(Priority::error, "lease-trouble", before,
                      formatted("has ended ({}), but is not yet restored: {}", reason, trouble->what()));
        }
        return trouble;
    }
    log_lease(Priority::notice, "lease-ended", before, formatted("is restored: {}", reason));
    leases_.erase(before.id);
    const auto span = std::ranges::find(spans_, before.id, &LeaseSpan::id);
    if (span != spans_.end()) span->ended = Lease::Clock::now();
    if (spans_.size() > leases_.size() + most_ended_spans)
        spans_.erase(std::ranges::min_element(spans_, {}, &LeaseSpan::ended));
    return std::nullopt;
}

// The oldest first, since what lies under another needs no write.
void Leases::finish_each(const std::function<bool(const Lease &)> &is_chosen, const std::string &reason) {
    for (auto next = leases_.begin(); next != leases_.end();) {
        Lease &lease = (next++)->second;
        if (is_chosen(lease)) finish(lease, reason);
    }
}

std::optional<Error> Leases::end(std::uint64_t id, const std::string &reason) {
    const std::lock_guard lock(mutex_);
    const auto found = leases_.find(id);
    if (found == leases_.end()) throw no_such_lease(id);
    wake_timer();
    return finish(found->second, reason);
}

void Leases::end_those_of(const void *connection) {
    const std::lock_guard lock(mutex_);
    wake_timer();
    finish_each([&](const Lease &lease) { return lease.connection == connection; }, "its client has gone");
}

std::vector<Lease> Leases::all() const {
    const std::lock_guard lock(mutex_);
    std::vector<Lease> leases;
    for (const auto &entry : leases_) leases.push_back(entry.second);
    return leases;
}

std::optional<std::string> Leases::original_of(const Knob &knob) const {
    const std::lock_guard lock(mutex_);
    for (const auto &[id, lease] : leases_) {
        const auto setting = std::ranges::find(lease.settings, knob, &Setting::knob);
        if (setting != lease.settings.end()) return setting->original;
    }
    return std::nullopt;
}

std::vector<Leases::LeaseSpan> Leases::ended_within(std::uint64_t ns) const {
    const std::lock_guard lock(mutex_);
    const auto now = Lease::Clock::now();
    std::vector<LeaseSpan> ended;
    for (const LeaseSpan &span : spans_) {
        if (span.ended <= now && std::cmp_less_equal(std::chrono::nanoseconds(now - span.ended).count(), ns))
            ended.push_back(span);
    }
    return ended;
}

std::vector<std::string> Leases::notes_since(Lease::Clock::time_point then,
                                             const std::vector<int> &cpus) const {
    constexpr std::size_t most_notes = 8;
    const std::lock_guard lock(mutex_);
    std::vector<std::string> notes;
    for (const LeaseSpan &span : spans_) {
        if (span.ended < then || std::ranges::find_first_of(span.cpus, cpus) == span.cpus.end()) continue;
        if (notes.size() == most_notes) {
            notes.emplace_back("further leases were in force too");
            break;
        }
        const bool was_whole = span.began < then && span.ended == Lease::Clock::time_point::max();
        notes.push_back(formatted("lease {} was in force{}: {}", span.id,
                                  was_whole ? "" : " for a part of the time", span.summary));
    }
    return notes;
}

void Leases::wake_timer() {
    has_history_ = true;
    timer_.run_soon();
}

// Nobody chose the usual term, so it must not change the clock under a measurement. Each holds a connection.
void Leases::extend_those_in_use(Lease::Clock::time_point now) {
    for (auto &[id, lease] : leases_) {
        if (lease.deadline > now || lease.latest_deadline <= now) continue;
        if (quotas_.used_by(lease.uid).at(static_cast<std::size_t>(Resource::connections)) > 0)
            lease.deadline = std::min(now + retry_period, lease.latest_deadline);
    }
}

void Leases::on_timer() {
    const std::lock_guard lock(mutex_);
    const auto now = Lease::Clock::now();
    extend_those_in_use(now);
    finish_each([&](const Lease &lease) { return !lease.trouble && lease.deadline <= now; },
                "its time is up");
    if (now >= next_retry_) {
        next_retry_ = now + retry_period;
        finish_each([](const Lease &lease) { return lease.trouble.has_value(); }, "on another try");
        try {
            if (!is_recovered_) take_over_stored();
        } catch (const Error &) {  // NOLINT(bugprone-empty-catch): the first failure is in the journal
        }
    }
    if (!is_recovered_) timer_.run_at(next_retry_);
    for (const auto &[id, lease] : leases_) timer_.run_at(lease.trouble ? next_retry_ : lease.deadline);
}

}  // namespace hwtally::daemon
