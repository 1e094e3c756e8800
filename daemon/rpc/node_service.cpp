#include <sys/utsname.h>

#include "common/text/text.hpp"
#include "daemon/events/power_facts.hpp"
#include "daemon/index/health.hpp"
#include "daemon/messages/encode.hpp"
#include "daemon/rpc/services.hpp"
#include "hwtally/v1/node.pb.h"

namespace hwtally::daemon {
namespace {

double seconds_since(Session::Clock::time_point then) {
    return std::chrono::duration<double>(Session::Clock::now() - then).count();
}

void encode_session(std::uint64_t id, const OpenSession &open, v1::SessionStatus &message) {
    const Session &session = *open.session;
    constexpr std::array target_names{"command", "process", "cpus"};
    constexpr std::array state_names{"open", "running", "stopped"};
    message.set_id(id);
    message.set_uid(open.uid);
    message.set_client_pid(open.client_pid);
    message.set_target(target_names.at(static_cast<std::size_t>(session.scope().kind)));
    message.set_target_pid(session.facts().target_pid);
    for (const int cpu : session.scope().cpus) message.add_cpus(cpu);
    // One user's long lists of events must not make the status of all too large to send.
    constexpr std::size_t longest_shown = 256;
    for (const GroupPlan &plan : session.plans()) {
        const std::string &name = plan.counted.group.name;
        message.add_groups(valid_utf8(name.substr(0, longest_shown)) +
                           (name.size() > longest_shown ? "..." : ""));
    }
    message.set_state(state_names.at(static_cast<std::size_t>(session.state())));
    message.set_descriptors(session.descriptors());
    message.set_age_s(seconds_since(session.facts().opened_at));
}

class NodeService final : public Service {
  public:
    explicit NodeService(Backend &backend) : Service(backend, "Node") {}

    HWTALLY_RPC(GetNode) {
        utsname system{};
        uname(&system);
        response.set_host(valid_utf8(system.nodename));
        response.set_kernel(valid_utf8(system.release));
        response.set_cpu_name(valid_utf8(backend_.node.cpu_name()));
        response.set_cpu_id(valid_utf8(backend_.node.cpu_id()));
        for (const int cpu : backend_.node.online_cpus()) response.add_online_cpus(cpu);
        for (const auto &pmu : backend_.node.pmus().names()) response.add_pmus(pmu);
        response.set_arch(backend_.engine.processor().arch());
        response.set_daemon_version(HWTALLY_VERSION);
        response.set_daemon_pid(getpid());
        response.set_daemon_is_private(backend_.configuration.is_private);
        response.set_caller_uid(call.caller.uid);
        response.set_caller_is_outside_jobs(!backend_.engine.jobs().job_of(call.caller.pid));
        for (std::size_t i = 0; i < right_names.size(); ++i) {
            if (!backend_.policy.allows(call.caller, static_cast<Right>(i))) continue;
            response.add_caller_rights(std::string(right_names.at(i)));
        }
    }

    HWTALLY_RPC(Diagnose) {
        auto abilities = backend_.engine.catalog_of("").abilities(call.caller);
        // The first is that to count software events.
        abilities.push_back({"profiles", abilities[0].obstacle
                                             ? abilities[0].obstacle
                                             : backend_.engine.refusal_to_sample(call.caller)});
        std::ranges::move(backend_.tuner.abilities(call.caller), std::back_inserter(abilities));
        const bool sees_others = backend_.policy.allows(call.caller, Right::monitor);
        std::ranges::move(backend_.direct.abilities(sees_others), std::back_inserter(abilities));
        for (const auto &[name, obstacle] : abilities) {
            v1::Ability &ability = *response.add_abilities();
            ability.set_name(name);
            if (obstacle) encode(*obstacle, *ability.mutable_obstacle());
        }
    }

    HWTALLY_RPC(ListGroups) {
        for (const auto &plan : backend_.engine.catalog_of(request.arch()).groups(call.caller)) {
            encode(plan, *response.add_groups());
        }
    }

    HWTALLY_RPC(GetGroup) {
        encode(backend_.engine.catalog_of(request.arch()).examine(decode(request.group()), call.caller),
               *response.mutable_group());
    }

    HWTALLY_RPC(ListEvents) {
        for (const auto &event :
             backend_.engine.catalog_of(request.arch()).events(request.pattern(), call.caller)) {
            encode(event, *response.add_events());
        }
    }

    HWTALLY_RPC(GetStatus) {
        const bool sees_all = backend_.policy.allows(call.caller, Right::monitor);
        response.set_uptime_s(seconds_since(started_at_));
        for (const auto &[id, open] : backend_.connections.sessions()) {
            if (sees_all || open.uid == call.caller.uid) encode_session(id, open, *response.add_sessions());
        }
        const Amounts used = backend_.quotas.used_by(call.caller.uid);
        for (std::size_t i = 0; i < used.size(); ++i) {
            v1::Quota &quota = *response.add_quotas();
            quota.set_name(std::string(resource_names.at(i)));
            quota.set_used(used.at(i));
            quota.set_limit(backend_.quotas.limits().most.at(i));
        }
    }

    HWTALLY_RPC(GetPower) {
        for (auto &[id, socket] : socket_facts(backend_.node)) {
            add_direct_temperatures(backend_.hardware, socket);
            *response.add_sockets() = std::move(socket);
        }
    }

    HWTALLY_RPC(GetHealth) {
        if (backend_.jobs) tell_health(backend_.store, *backend_.jobs, backend_.spool_index.get(), response);
    }

  private:
    const Session::Clock::time_point started_at_ = Session::Clock::now();
};

}  // namespace

std::unique_ptr<Service> make_node_service(Backend &backend) {
    return std::make_unique<NodeService>(backend);
}

}  // namespace hwtally::daemon
