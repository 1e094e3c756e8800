// hwtally-private-accessd SOCKET: the daemon that a client starts for itself. It ends with its last
// connection.
#include <sys/epoll.h>
#include <sys/socket.h>

#include <csignal>
#include <filesystem>

#include "daemon/rpc/private_server.hpp"
#include "daemon/rpc/serving.hpp"
#include "proto/side_socket.h"
#include "proto/sockets.h"

namespace hwtally::daemon {
namespace {

void serve_own_user(const std::string &socket) {
    const Descriptor signals = prepare_process({SIGTERM, SIGINT});
    KernelPerfEvent kernel;
    KernelDeviceFiles devices;
    const Node node{FileRoots()};
    Configuration configuration{Policy::of_private(), QuotaLimits::defaults(node.online_cpus().size()), true};
    configuration.quotas.most.fill(1'000'000'000);  // for one user, the kernel's limits are enough
    Listeners listeners{{socket, Descriptor(HWTALLY_PRIVATE_LISTENER)},
                        {socket + SIDE_SOCKET_SUFFIX, SOCK_SEQPACKET}};
    Store store = Store::of_user();
    Backend backend{kernel, devices, node, store, std::move(configuration)};
    PrivateServer server(backend, [&] {
        if (backend.connections.all().empty()) kill(getpid(), SIGTERM);
    });
    EventLoop loop;
    serve_clients(loop, listeners, backend, std::bind_front(&PrivateServer::add, &server), [&] {
        loop.watch(signals.get(), EPOLLIN, [&](std::uint32_t) { loop.stop(); });
        loop.run();
        loop.forget(signals.get());
    });
}

}  // namespace
}  // namespace hwtally::daemon

int main(int argc, char **argv) {
    using namespace hwtally;
    try {
        if (argc != 2)
            throw Error(Fault::usage, "this program is for hwtally's own use", "start hwtally-accessd");
        daemon::serve_own_user(argv[1]);
        rmdir(std::filesystem::path(argv[1]).parent_path().c_str());
        return 0;
    } catch (const Error &error) {
        return daemon::exit_status_after(error);
    }
}
