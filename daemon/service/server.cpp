#include "daemon/service/server.hpp"

#include <absl/synchronization/mutex.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <malloc.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>

#include <climits>
#include <csignal>

#include "daemon/rpc/relay.hpp"
#include "daemon/rpc/self_call.hpp"
#include "daemon/rpc/services.hpp"
#include "daemon/rpc/side_service.hpp"
#include "daemon/service/system_service.hpp"
#include "proto/compression.hpp"

namespace hwtally::daemon {
namespace {

constexpr int largest_request = 1 << 20;
constexpr int most_calls_per_connection = 64;

int take_signal(const Descriptor &signals) {
    signalfd_siginfo info{};
    return read(signals.get(), &info, sizeof info) > 0 ? static_cast<int>(info.ssi_signo) : 0;
}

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

void serve(Listeners &listeners, const Descriptor &signals, Backend &backend,
           const std::function<Configuration()> &read_configuration) {
    const bool is_private = backend.configuration.is_private;
    const std::array services{make_node_service(backend), make_counters_service(backend),
                              make_registers_service(backend), make_calibration_service(backend),
                              make_jobs_service(backend)};

    // Debian builds Abseil with this debugging aid, which puts every lock of gRPC's behind one more.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    // A private daemon's one client uses neither, and the first starts threads.
    grpc::EnableDefaultHealthCheckService(!is_private);
    if (!is_private) grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    builder.SetMaxReceiveMessageSize(largest_request);
    refuse_compressed_requests(builder);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, most_calls_per_connection);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    // libhwtally has no thread to answer a ping, and the kernel tells when a client has gone.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, INT_MAX);
    builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 4);  // else most calls start a thread
    for (const auto &service : services) builder.RegisterService(service.get());
    std::vector<std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>> interceptors;
    interceptors.push_back(meter_of_unread_answers(backend));
    builder.experimental().SetInterceptorCreators(std::move(interceptors));
    const auto acceptor = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        grpc::InsecureServerCredentials());
    const auto server = builder.BuildAndStart();
    if (!server)
        throw Error(Fault::system, "gRPC did not start", "check the limits on threads and open files");

    EventLoop loop;
    // gRPC's threads come and go, and leave freed memory scattered over glibc's arenas, which keep it for
    // good.
    Timer heap_trimmer([] { malloc_trim(0); });
    const auto give_to_grpc = [&](int socket) {
        grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
        connection.fd = socket;
        acceptor->HandleNewConnection(&connection);
    };
    {
        Relay relay(loop, backend, give_to_grpc, [&] {
            if (is_private && backend.connections.all().empty()) loop.stop();
            heap_trimmer.run_at(Timer::Clock::now() + std::chrono::seconds(5));
        });
        // A private daemon's first call is test enough: it is refused if the caller can't be told.
        std::optional<SelfCaller> self;
        if (!is_private) self.emplace(relay).check_identification(loop);
        // Not on the loop's thread, as looking up a group can take long.
        Timer reloader([&] { reload_policy(backend, read_configuration); });
        loop.watch(signals.get(), EPOLLIN, [&](std::uint32_t) {
            take_signal(signals) == SIGHUP ? reloader.run_soon() : loop.stop();
        });
        SideService side(backend.engine, backend.throttles, backend.connections);
        listeners.api.accept_in(loop, backend.throttles, Throttle::Socket::api,
                                std::bind_front(&Relay::add, &relay));
        listeners.side.accept_in(loop, backend.throttles, Throttle::Socket::side,
                                 std::bind_front(&SideService::add, &side));
        if (self) {
            run_as_service(loop, *self, backend);
        } else {
            loop.run();
        }
        loop.forget(signals.get());
        reloader.stop();
        listeners.api.stop_accepting();
        listeners.side.stop_accepting();
        hand_over_last_counts(loop, backend.connections);
        backend.throttles.end_waits();
    }
    server->Shutdown(std::chrono::system_clock::now());
}

}  // namespace hwtally::daemon
