#include "daemon/rpc/serving.hpp"

#include <malloc.h>
#include <sys/signalfd.h>

#include <csignal>
#include <cstdio>

#include "common/os/files.hpp"
#include "common/text/text.hpp"
#include "daemon/rpc/side_service.hpp"

namespace hwtally::daemon {
namespace {

// So that a restart costs clients no count from before it. The loop must run for their streams to be relayed.
void hand_over_last_counts(EventLoop &loop, const Connections &connections) {
    using namespace std::chrono_literals;
    std::vector<std::shared_ptr<Session>> streaming;
    for (const auto &[id, open] : connections.sessions()) streaming.push_back(open.session);
    const auto has_no_stream = std::not_fn(&Session::has_stream);
    std::erase_if(streaming, has_no_stream);
    for (const auto &session : streaming)
        session->end(Error(Fault::unavailable, "the daemon has stopped", "start it again"));
    const auto deadline = EventLoop::Clock::now() + 1s;
    while (!streaming.empty() && EventLoop::Clock::now() < deadline) {
        std::erase_if(streaming, has_no_stream);
        loop.at(EventLoop::Clock::now() + 5ms, [&loop] { loop.stop(); });
        loop.run();
    }
}

}  // namespace

Descriptor prepare_process(const std::vector<int> &caught_signals) {
    mallopt(M_ARENA_MAX, 4);  // glibc's default is eight arenas for each CPU
    raise_file_limit();
    reserve_descriptors(65'536);
    sigset_t caught;
    sigemptyset(&caught);
    for (const int number : caught_signals) sigaddset(&caught, number);
    sigprocmask(SIG_SETMASK, &caught, nullptr);
    for (const int number : caught_signals) signal(number, SIG_DFL);  // an ignored signal would never arrive
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);  // a file that may not grow fails only the call that writes it
    return Descriptor(signalfd(-1, &caught, SFD_CLOEXEC));
}

void serve_clients(EventLoop &loop, Listeners &listeners, Backend &backend,
                   std::function<void(Descriptor)> add_api_client, const std::function<void()> &run) {
    SideService side(backend.engine, backend.throttles, backend.connections);
    listeners.api.accept_in(loop, backend.throttles, Throttle::Socket::api, std::move(add_api_client));
    listeners.side.accept_in(loop, backend.throttles, Throttle::Socket::side,
                             std::bind_front(&SideService::add, &side));
    run();
    listeners.api.stop_accepting();
    listeners.side.stop_accepting();
    hand_over_last_counts(loop, backend.connections);
    backend.throttles.end_waits();
}

int exit_status_after(const Error &error) {
    std::fprintf(stderr, "hwtally-accessd: %s\n  %s\n", printable(error.what()).c_str(),
                 error.remedy().c_str());
    return error.fault() == Fault::usage ? 2 : 1;
}

}  // namespace hwtally::daemon
