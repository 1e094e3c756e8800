#include "daemon/sessions/claims.hpp"

#include <algorithm>
#include <set>

#include "common/os/files.hpp"
#include "common/text/text.hpp"
#include "daemon/policy/process.hpp"

namespace hwtally::daemon {
namespace {

bool share_cpus(const std::vector<int> &left, const std::vector<int> &right) {
    return left.empty() || right.empty() || std::ranges::find_first_of(left, right) != left.end();
}

Competitor as_competitor(const Claim &claim) {
    Competitor competitor{claim.pid == 0 ? claim.cpus : std::vector<int>(), claim.core_groups};
    std::ranges::sort(competitor.whole_cpus);
    return competitor;
}

// A process inherits the counters of its parents' sessions. They are looked up only where one could matter.
class Ancestors {
  public:
    explicit Ancestors(pid_t pid) : next_(pid) {}

    bool competes(const Claim &claim, const std::vector<int> &cpus) const {
        return !claim.core_groups.empty() && share_cpus(claim.cpus, cpus) &&
               (claim.pid == 0 || has(claim.pid));
    }

  private:
    bool has(pid_t pid) const {
        while (next_ > 0 && known_.insert(next_).second) {
            const auto process = Process::find(next_);
            next_ = static_cast<pid_t>(
                parse_unsigned(proc_field(process ? process->status() : "", "PPid")).value_or(0));
        }
        return known_.contains(pid);
    }

    mutable pid_t next_;
    mutable std::set<pid_t> known_;
};

}  // namespace

Claims::~Claims() {  // NOLINT(bugprone-exception-escape): with claims, the thread runs already
    if (has_claims_) thread_.call([] {});  // the last claims may have yet to end
}

void Claims::notify_listener() {
    if (listener_) listener_(claims_);
    for (const auto &[owner, listener] : collectors_) {
        if (const auto kept = owner.lock()) listener(claims_);
    }
    has_claims_ = !claims_.empty();
}

void Claims::add_collector(const std::shared_ptr<void> &owner, Listener listener) {
    collectors_expected_until_ = std::chrono::steady_clock::now() + std::chrono::minutes(10);
    has_had_collectors_ = true;
    thread_.call([&] {
        collectors_.remove_if([](const auto &collector) { return collector.first.expired(); });
        listener(claims_);
        collectors_.emplace_back(owner, std::move(listener));
    });
}

bool Claims::has_collectors() {
    bool has_some = std::chrono::steady_clock::now() < collectors_expected_until_.load();
    if (has_some || !has_had_collectors_) return has_some;
    thread_.call([&] {
        has_some = std::ranges::any_of(collectors_, [](const auto &one) { return !one.first.expired(); });
    });
    return has_some;
}

Claims::Hold Claims::add(const std::vector<GroupPlan> &plans, pid_t pid, const std::vector<int> &cpus) {
    Claim claim{.pid = pid, .cpus = cpus};
    for (const GroupPlan &plan : plans) {
        std::ranges::copy_if(plan.kernel_groups, std::back_inserter(claim.core_groups),
                             &PackedGroup::is_multiplexed);
    }
    for (const SharedPart &shared : shared_parts(plans, cpus)) {
        if (!shared.is_energy) claim.shared.push_back(*shared.part);
    }
    if (claim.core_groups.empty() && claim.shared.empty()) return nullptr;
    if (pid != 0) claim.cgroups = ProcessCgroups::of(pid);

    const Ancestors ancestors(pid);
    std::list<Claim>::iterator entry;
    thread_.call([&] {
        constexpr std::size_t most_met = 8;
        for (Claim &other : claims_) {
            if (ancestors.competes(other, cpus)) claim.met->push_back(as_competitor(other));
            const bool meet = pid == 0 ? share_cpus(claim.cpus, other.cpus)
                                       : other.pid != 0 && ancestors.competes(other, cpus);
            if (meet && !claim.core_groups.empty() && other.met->size() < most_met)
                other.met->push_back(as_competitor(claim));
        }
        entry = claims_.insert(claims_.end(), std::move(claim));
        notify_listener();
    });
    return {&*entry, [this, entry](const Claim *) {
                thread_.post([this, entry] {
                    claims_.erase(entry);
                    notify_listener();
                });
            }};
}

std::vector<Competitor> Claims::competitors_of(pid_t pid, const std::vector<int> &cpus) {
    if (!has_claims_) return {};
    const Ancestors ancestors(pid);
    std::vector<Competitor> competitors;
    thread_.call([&] {
        for (const Claim &claim : claims_) {
            if (ancestors.competes(claim, cpus)) competitors.push_back(as_competitor(claim));
        }
    });
    return competitors;
}

std::vector<Competitor> Claims::competitors_met(const std::vector<Competitor> &met) {
    std::vector<Competitor> copy;
    thread_.call([&] { copy = met; });
    return copy;
}

void Claims::set_listener(Listener listener) {
    thread_.call([&] { listener_ = std::move(listener); });
}

void Claims::refresh() {
    thread_.call([this] {
        for (Claim &claim : claims_) {
            // A process that has ended may have left children.
            ProcessCgroups now = claim.pid == 0 ? ProcessCgroups() : ProcessCgroups::of(claim.pid);
            if (!now.v2.empty() || !now.v1.empty()) claim.cgroups = std::move(now);
        }
        notify_listener();
    });
}

}  // namespace hwtally::daemon
