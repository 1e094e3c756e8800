#include "daemon/rpc/relay.hpp"

#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstddef>

#include "common/format.hpp"

namespace hwtally::daemon {
namespace {

bool bind_abstract(int socket, const std::string &name) {
    sockaddr_un address{AF_UNIX};
    const std::size_t size =
        offsetof(sockaddr_un, sun_path) + 1 + name.copy(address.sun_path + 1, name.size());
    return bind(socket, reinterpret_cast<const sockaddr *>(&address), static_cast<socklen_t>(size)) == 0;
}

// Sends what fits, and keeps the rest. False if the socket is closed.
bool send_some(int socket, std::string_view bytes, std::string &unsent) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) return false;
    unsent = std::string(bytes.substr(sent < 0 ? 0 : static_cast<std::size_t>(sent)));
    return true;
}

}  // namespace

Relay::Relay(EventLoop &loop, Connections &connections, Quotas &quotas, std::function<void(int)> give_to_grpc,
             std::function<void()> on_close)
    : loop_(loop),
      connections_(connections),
      quotas_(quotas),
      give_to_grpc_(std::move(give_to_grpc)),
      on_close_(std::move(on_close)),
      buffer_(1 << 16, '\0') {}

Relay::~Relay() {
    while (!links_.empty()) drop(std::string(links_.begin()->first));
}

void Relay::add(Descriptor client) {
    const std::uint64_t before = serial_;
    try {
        link(std::move(client));
    } catch (const Error &) {  // NOLINT(bugprone-empty-catch): out of descriptors; the client sees a hang-up
    }
    if (serial_ == before) on_close_();
}

void Relay::link(Descriptor client) {
    auto caller = caller_of(client.get());
    std::array<int, 2> pair{};
    if (!caller || socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair.data()) != 0)
        return;
    Descriptor near_end(pair[0]);
    Descriptor far_end(pair[1]);
    // The random part keeps other programs from taking the name first.
    std::uint64_t random = 0;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0) random = static_cast<std::uint64_t>(getpid());
    const std::string name = formatted("hwtally-{:016x}-{}", random, serial_);
    if (!bind_abstract(near_end.get(), name)) return;

    ++serial_;
    const std::string peer = "unix-abstract:" + name;
    const auto connection = std::make_shared<Connection>(std::move(*caller), quotas_);
    const Link &ends = links_[peer] = {End{std::move(client)}, End{std::move(near_end)}};
    connections_.add(peer, connection);
    try {
        for (std::size_t side = 0; side < ends.size(); ++side) {
            loop_.watch(ends.at(side).socket.get(), EPOLLIN,
                        [this, peer, side](std::uint32_t events) { serve(peer, side, events); });
        }
    } catch (const Error &) {
        return drop(peer);
    }
    give_to_grpc_(far_end.release());

    // These stay only to be told why they are refused.
    if (connection->refusal()) refused_.push_back(peer);
    if (refused_.size() > most_refused_connections) drop(std::string(refused_.front()));
}

bool Relay::copy(End &from, End &to) {
    const ssize_t size = recv(from.socket.get(), buffer_.data(), buffer_.size(), 0);
    if (size <= 0) return size < 0 && (errno == EAGAIN || errno == EINTR);
    return send_some(to.socket.get(), {buffer_.data(), static_cast<std::size_t>(size)}, to.unsent);
}

void Relay::serve(const std::string &peer, std::size_t side, std::uint32_t events) {
    End &here = links_.at(peer).at(side);
    End &there = links_.at(peer).at(1 - side);
    bool is_open = true;
    if ((events & EPOLLOUT) != 0) is_open = send_some(here.socket.get(), here.unsent, here.unsent);
    if ((events & EPOLLIN) != 0 && there.unsent.empty()) {
        is_open = is_open && copy(here, there);
    } else if ((events & (EPOLLHUP | EPOLLERR)) != 0) {
        is_open = false;
    }
    if (!is_open) return drop(peer);

    const auto interest = [](const End &end, const End &other) {
        return (other.unsent.empty() ? EPOLLIN : 0U) | (end.unsent.empty() ? 0U : EPOLLOUT);
    };
    loop_.change(here.socket.get(), interest(here, there));
    loop_.change(there.socket.get(), interest(there, here));
}

void Relay::drop(const std::string &peer) {
    connections_.remove(peer);
    for (const End &end : links_.at(peer)) loop_.forget(end.socket.get());
    std::erase(refused_, peer);
    links_.erase(peer);
    on_close_();
}

}  // namespace hwtally::daemon
