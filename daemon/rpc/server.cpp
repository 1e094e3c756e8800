#include "daemon/rpc/server.hpp"

#include <fcntl.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include <csignal>

#include "daemon/rpc/relay.hpp"
#include "daemon/rpc/services.hpp"
#include "daemon/rpc/side_service.hpp"
#include "hwtally/v1/node.grpc.pb.h"
#include "proto/side_socket.h"

namespace hwtally::daemon {
namespace {

using namespace std::chrono_literals;

constexpr int largest_request = 1 << 20;
constexpr int most_calls_per_connection = 64;

Descriptor catch_stop_signals() {
    sigset_t stopping;
    sigemptyset(&stopping);
    for (const int number : {SIGTERM, SIGINT}) {
        signal(number, SIG_DFL);  // an ignored signal would never arrive
        sigaddset(&stopping, number);
    }
    sigprocmask(SIG_SETMASK, &stopping, nullptr);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);  // a file that may not grow fails only the call that writes it
    return Descriptor(signalfd(-1, &stopping, SFD_CLOEXEC));
}

std::uint64_t raise_file_limit() {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    getrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur;
}

// The acceptor is experimental and the form of a peer's name undocumented, so a call proves both.
void check_identification(EventLoop &loop, Relay &relay) {
    std::array<int, 2> pair{-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair.data());
    relay.add(Descriptor(pair[0]));
    std::array<int, 2> done{-1, -1};
    if (pair[1] < 0 || pipe2(done.data(), O_CLOEXEC) != 0) {
        throw Error(Fault::system, "can't test the relay: " + errno_text(errno),
                    "raise the limit on open files");
    }
    const Descriptor done_signal(done[0]);
    grpc::Status status;
    v1::GetNodeResponse response;
    std::jthread client([&, keep_open = Descriptor(done[1])] {
        grpc::ClientContext context;
        context.set_deadline(std::chrono::system_clock::now() + 60s);
        status = v1::Node::Stub(grpc::CreateInsecureChannelFromFd("self", pair[1]))
                     .GetNode(&context, {}, &response);
    });
    loop.watch(done_signal.get(), EPOLLIN, [&](std::uint32_t) { loop.stop(); });
    loop.run();
    loop.forget(done_signal.get());
    client.join();
    if (!status.ok() || response.caller_uid() != geteuid()) {
        throw Error(Fault::system, "the daemon's test call to itself failed: " + status.error_message(),
                    "check its limit on open files; else gRPC " + grpc::Version() + " may not suit hwtally");
    }
}

}  // namespace

void serve(Listener &listener, PerfEvent &perf, const Node &node, const Configuration &configuration,
           Store &store, bool is_private) {
    Listener side_listener(listener.path() + SIDE_SOCKET_SUFFIX, SOCK_SEQPACKET);
    const Descriptor stop_signals = catch_stop_signals();
    Quotas quotas(configuration.quotas, raise_file_limit());
    const Engine engine(perf, node, configuration, quotas);
    Connections connections;
    const Backend backend{node, configuration, quotas, engine, connections, store, is_private};
    const std::array services{make_node_service(backend), make_counters_service(backend),
                              make_calibration_service(backend)};

    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    builder.SetMaxReceiveMessageSize(largest_request);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, most_calls_per_connection);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 4);  // else most calls start a thread
    for (const auto &service : services) builder.RegisterService(service.get());
    const auto acceptor = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        grpc::InsecureServerCredentials());
    const auto server = builder.BuildAndStart();
    if (!server)
        throw Error(Fault::system, "gRPC did not start", "check the limits on threads and open files");

    EventLoop loop;
    const auto give_to_grpc = [&](int socket) {
        grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
        connection.fd = socket;
        acceptor->HandleNewConnection(&connection);
    };
    {
        Relay relay(loop, connections, quotas, give_to_grpc, [&] {
            if (is_private && connections.all().empty()) loop.stop();
        });
        // A private daemon's first call is test enough: it is refused if the caller can't be told.
        if (!is_private) check_identification(loop, relay);
        loop.watch(stop_signals.get(), EPOLLIN, [&](std::uint32_t) { loop.stop(); });
        listener.accept_in(loop, [&](Descriptor client) { relay.add(std::move(client)); });
        SideService side(engine, configuration, quotas, connections);
        side_listener.accept_in(loop, [&](Descriptor client) { side.add(std::move(client)); });
        loop.run();
    }
    server->Shutdown(std::chrono::system_clock::now());
}

}  // namespace hwtally::daemon
