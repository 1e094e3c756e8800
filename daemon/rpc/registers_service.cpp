#include "daemon/messages/encode.hpp"
#include "daemon/rpc/services.hpp"
#include "hwtally/v1/registers.pb.h"

namespace hwtally::daemon {
namespace {

void encode_clock(const ClockDomain &domain, v1::ClockDomain &message) {
    message.set_name(domain.name);
    message.set_driver(domain.driver);
    for (const int cpu : domain.cpus) message.add_cpus(cpu);
    message.set_min_khz(domain.min);
    message.set_max_khz(domain.max);
    message.set_current_khz(domain.current);
    message.set_lowest_khz(domain.lowest);
    message.set_highest_khz(domain.highest);
    for (const std::uint64_t step : domain.steps) message.add_steps_khz(step);
    message.set_governor(domain.governor);
    for (const auto &governor : domain.governors) message.add_governors(governor);
    if (domain.turbo) message.set_turbo(*domain.turbo ? "on" : "off");
}

void encode_changes(const decltype(Lease::changes) &changes, const std::vector<int> &cpus,
                    v1::Lease &message) {
    for (const auto &[name, value] : changes) {
        v1::Change &change = *message.add_changes();
        change.set_name(name);
        change.set_value(value);
    }
    for (const int cpu : cpus) message.add_cpus(cpu);
}

void encode_lease(const Lease &lease, bool with_job, v1::Lease &message) {
    message.set_id(lease.id);
    message.set_uid(lease.uid);
    encode_changes(lease.changes, lease.cpus(), message);
    message.set_term(static_cast<v1::Term>(lease.term));
    const std::chrono::duration<double> remaining = lease.deadline - Lease::Clock::now();
    if (lease.term == Term::time) message.set_remaining_s(std::max(remaining.count(), 0.0));
    if (with_job) message.set_job(lease.job);
    message.set_began_unix(lease.began);
    if (lease.trouble) encode(*lease.trouble, *message.mutable_trouble());
}

class RegistersService final : public Service {
  public:
    explicit RegistersService(Backend &backend) : Service(backend, "Registers") {}

    HWTALLY_RPC(GetFeatures) {
        const auto cpus = backend_.tuner.checked_cpus(request.cpus());
        for (const int cpu : cpus) response.add_cpus(cpu);
        read_features(backend_.hardware.access, cpus, backend_.hardware.obstacle_to_reading, response);
    }

    HWTALLY_RPC(GetFrequencies) {
        const auto cpus = backend_.tuner.checked_cpus(request.cpus());
        try {
            for (const ClockDomain &domain : core_clocks(backend_.hardware.access, cpus))
                encode_clock(domain, *response.add_cores());
        } catch (const Error &error) {
            encode(error, *response.mutable_cores_obstacle());
        }
        try {
            for (const ClockDomain &domain : backend_.tuner.uncore_clocks(cpus))
                encode_clock(domain, *response.add_uncores());
        } catch (const Error &error) {
            encode(error, *response.mutable_uncores_obstacle());
        }
    }

    HWTALLY_RPC(BeginLease) {
        const void *connection = &call.connection;
        const Lease lease = backend_.tuner.begin(request, call.caller, connection);
        call.connection.when_closed(
            [&leases = backend_.tuner.leases(), connection] { leases.end_those_of(connection); });
        // A client that has given up would never learn of it.
        if (call.exchange.is_cancelled()) backend_.tuner.leases().end(lease.id, "its client has gone");
        encode_lease(lease, true, *response.mutable_lease());
    }

    HWTALLY_RPC(EndLease) { backend_.tuner.end(request.id(), call.caller); }

    HWTALLY_RPC(ListLeases) {
        if (request.ended_within_ns() > 0) {
            for (const auto &span : backend_.tuner.leases().ended_within(request.ended_within_ns())) {
                v1::Lease &message = *response.add_leases();
                message.set_id(span.id);
                encode_changes(span.changes, span.cpus, message);
            }
            return;
        }
        const bool sees_jobs = backend_.policy.allows(call.caller, Right::monitor);
        for (const Lease &lease : backend_.tuner.leases().all())
            encode_lease(lease, sees_jobs || lease.uid == call.caller.uid, *response.add_leases());
    }
};

}  // namespace

std::unique_ptr<Service> make_registers_service(Backend &backend) {
    return std::make_unique<RegistersService>(backend);
}

}  // namespace hwtally::daemon
