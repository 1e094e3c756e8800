#include "daemon/service/system_service.hpp"

#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#include <malloc.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "common/text/text.hpp"
#include "daemon/rpc/grpc/grpc_server.hpp"
#include "daemon/rpc/grpc/self_call.hpp"
#include "daemon/systemd/journal.hpp"
#include "daemon/systemd/libsystemd.hpp"

namespace hwtally::daemon {
namespace {

void log_library_line(const char *library, const std::string &message) {
    using namespace std::chrono_literals;
    static RateLimiter ten_a_minute;
    if (ten_a_minute.try_charge(6s, 60s)) journal(Priority::warning, "library", library + (": " + message));
}

// Without a service manager, neither of these loads libsystemd.
void notify_manager(const char *state) {
    if (std::getenv("NOTIFY_SOCKET") != nullptr) SD(notify)(0, state);
}

// After how long a silence the manager restarts the daemon; 0 for never.
std::chrono::microseconds watchdog_timeout() {
    std::uint64_t microseconds = 0;
    const bool is_on = std::getenv("WATCHDOG_USEC") != nullptr && SD(watchdog_enabled)(0, &microseconds) > 0;
    return std::chrono::microseconds(is_on ? microseconds : 0);
}

// Puts the rights and quotas of a file that was read anew in force.
void reload_policy(Backend &backend, const std::function<Configuration()> &read) {
    notify_manager("RELOADING=1");
    try {
        const Configuration fresh = read();
        backend.configuration.policy.replace_with(fresh.policy);
        backend.quotas.set_limits(fresh.quotas);
        backend.end_forbidden();

        auto waiting = backend.configuration.differences_from(fresh);
        std::erase_if(waiting, [](const auto &name) {
            return name.starts_with("rights.") || name.starts_with("quotas.");
        });
        if (!waiting.empty()) {
            journal(Priority::warning, "restart-needed", "only a restart changes " + joined(waiting, ", "),
                    {{"SETTINGS", joined(waiting, " ")}});
        }
        journal(Priority::info, "reloaded", "reloaded the rights and quotas");
    } catch (const Error &error) {
        journal(Priority::error, "reload-failed", error.at("the policy stays as it was"));
    }
    notify_manager("READY=1");
}

// Runs the loop, and meanwhile feeds the service manager's watchdog and attends the system bus.
void run_as_service(EventLoop &loop, const SelfCaller &self, Backend &backend) {
    // A test may take a third of the timeout as well, so the second is due as soon as the first has failed.
    const auto period = watchdog_timeout() / 3;
    std::stop_source stopping;
    Timer watchdog([&] {
        watchdog.run_at(Timer::Clock::now() + period);
        if (self.is_answered(period, stopping.get_token()) && backend.jobs->busy_for() < period) {
            notify_manager("WATCHDOG=1");
        } else if (!stopping.stop_requested()) {
            journal(Priority::error, "stuck",
                    "the daemon has not answered a call of its own, or not counted its jobs, in time");
        }
    });
    if (period.count() > 0) watchdog.run_at(Timer::Clock::now() + period);
    std::jthread bus;
    if (backend.configuration.joins_bus) bus = std::jthread(attend_bus, std::ref(backend));
    journal(Priority::info, "started", "started, version " HWTALLY_VERSION, {{"VERSION", HWTALLY_VERSION}});
    notify_manager("READY=1");
    loop.run();
    notify_manager("STOPPING=1");
    stopping.request_stop();
}

int take_signal(const Descriptor &signals) {
    signalfd_siginfo info{};
    return read(signals.get(), &info, sizeof info) > 0 ? static_cast<int>(info.ssi_signo) : 0;
}

}  // namespace

void take_over_library_log() {
    gpr_set_log_function([](gpr_log_func_args *line) { log_library_line("gRPC", line->message); });
    google::protobuf::SetLogHandler(
        [](google::protobuf::LogLevel, const char *, int, const std::string &message) {
            log_library_line("protobuf", message);
        });
}

void serve_system(Listeners &listeners, const Descriptor &signals, Backend &backend,
                  const std::function<Configuration()> &read_configuration) {
    GrpcServer server(backend);
    EventLoop loop;
    // gRPC's threads come and go, and leave freed memory scattered over glibc's arenas, which keep it for
    // good.
    Timer heap_trimmer([] { malloc_trim(0); });
    Relay relay(loop, backend, std::bind_front(&GrpcServer::add, &server),
                [&] { heap_trimmer.run_at(Timer::Clock::now() + std::chrono::seconds(5)); });
    const SelfCaller self(relay);
    self.check_identification(loop);
    // Not on the loop's thread, as looking up a group can take long.
    Timer reloader([&] { reload_policy(backend, read_configuration); });
    serve_clients(loop, listeners, backend, std::bind_front(&Relay::add, &relay), [&] {
        loop.watch(signals.get(), EPOLLIN, [&](std::uint32_t) {
            take_signal(signals) == SIGHUP ? reloader.run_soon() : loop.stop();
        });
        run_as_service(loop, self, backend);
        loop.forget(signals.get());
        reloader.stop();
    });
}

}  // namespace hwtally::daemon
