#include "daemon/rpc/grpc/relay.hpp"

#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>

#include "common/text/format.hpp"
#include "daemon/systemd/journal.hpp"

namespace hwtally::daemon {
namespace {

// A call that is given up keeps its thread for a while, but no longer counts as in progress. Counted as one,
// a busy node would start such threads faster than it ends them.
constexpr std::uint64_t calls_per_cancellation = 4;
constexpr std::size_t bytes_per_frame = 8 << 10;  // a longer one counts as several
constexpr std::size_t bytes_of_a_few_calls = 512;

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
    // ThreadSanitizer can't see gRPC close its end, so it must not see it opened either.
    constexpr int type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
    if (!caller || syscall(SYS_socketpair, AF_UNIX, type, 0, pair.data()) != 0) return;
    Descriptor near_end(pair[0]);
    Descriptor far_end(pair[1]);
    // The random part keeps other programs from taking the name first.
    std::uint64_t random = 0;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0) random = static_cast<std::uint64_t>(getpid());
    const std::string name = formatted("hwtally-{:016x}-{}", random, serial_);
    if (!bind_abstract(near_end.get(), name)) return;

    ++serial_;
    const std::string peer = "unix-abstract:" + name;
    const auto connection = std::make_shared<Connection>(std::move(*caller), backend_.quotas);
    Link &added = links_[peer];
    added.client.socket = std::move(client);
    added.grpc.socket = std::move(near_end);
    added.uid = connection->caller().uid;
    added.throttle = backend_.throttles.of(added.uid);
    if (added.throttle != nullptr) added.frames.emplace(calls_[added.throttle]);
    backend_.connections.add(peer, connection);
    try {
        for (const bool is_client : {true, false}) {
            loop_.watch((is_client ? added.client : added.grpc).socket.get(), EPOLLIN,
                        [this, peer, is_client](std::uint32_t events) { serve(peer, is_client, events); });
        }
    } catch (const Error &) {
        return drop(peer);
    }
    give_to_grpc_(far_end.release());

    // These stay only to be told why they are refused.
    if (connection->refusal()) refused_.push_back(peer);
    if (refused_.size() > most_refused_connections) drop(std::string(refused_.front()));
}

bool Relay::receive(const std::string &peer, Link &link, bool from_client) {
    const End &from = from_client ? link.client : link.grpc;
    End &to = from_client ? link.grpc : link.client;
    const bool is_throttled = link.frames && from_client;
    const std::size_t most = is_throttled ? link.frames->rest_of_frame() + bytes_of_a_few_calls : SIZE_MAX;
    const ssize_t size = recv(from.socket.get(), buffer_.data(), std::min(most, buffer_.size()), 0);
    if (size <= 0) return size < 0 && (errno == EAGAIN || errno == EINTR);
    const std::string_view bytes(buffer_.data(), static_cast<std::size_t>(size));
    if (is_throttled) {
        const auto [begun, cancelled, frames] = link.frames->take_from_client(bytes);
        if (!is_within_limits(link)) return false;
        pause_until(peer, link,
                    link.throttle->charge_frames(begun + calls_per_cancellation * cancelled,
                                                 std::max(frames, 1 + bytes.size() / bytes_per_frame)));
    } else if (link.frames) {
        link.frames->take_from_server(bytes);
    }
    return send_some(to.socket.get(), bytes, to.unsent);
}

bool Relay::is_within_limits(const Link &link) {
    const auto [calls, bytes] = link.frames->calls_of_user();
    const std::uint64_t most_calls = link.throttle->most_calls();
    if (calls <= most_calls && bytes <= most_request_bytes) return true;
    if (const auto now = Throttle::Clock::now(); now >= next_complaint_) {
        next_complaint_ = now + std::chrono::seconds(10);
        journal(Priority::warning, "hung-up",
                formatted(
                    "hung up on uid {}, which has {} calls with {} bytes in progress; the most are {} and {}",
                    link.uid, calls, bytes, most_calls, most_request_bytes),
                {{"UID", std::to_string(link.uid)}});
    }
    return false;
}

void Relay::pause_until(const std::string &peer, Link &link, Throttle::Clock::time_point due) {
    if (due <= Throttle::Clock::now()) return;
    link.is_paused = true;
    loop_.at(due, [this, peer] {
        const auto found = links_.find(peer);
        if (found == links_.end()) return;
        found->second.is_paused = false;
        update_watches(found->second);
    });
}

void Relay::serve(const std::string &peer, bool is_client, std::uint32_t events) {
    Link &link = links_.at(peer);
    End &here = is_client ? link.client : link.grpc;
    const bool has_room =
        is_client ? link.grpc.unsent.empty() && !link.is_paused : link.client.unsent.empty();
    bool is_open = true;
    if ((events & EPOLLOUT) != 0) is_open = send_some(here.socket.get(), here.unsent, here.unsent);
    if ((events & EPOLLIN) != 0 && has_room) {
        is_open = is_open && receive(peer, link, is_client);
    } else if ((events & (EPOLLHUP | EPOLLERR)) != 0) {
        is_open = false;
    }
    if (!is_open) return drop(peer);
    update_watches(link);
}

void Relay::update_watches(const Link &link) {
    const auto watch = [this](const End &end, bool has_room) {
        loop_.change(end.socket.get(), (has_room ? EPOLLIN : 0U) | (end.unsent.empty() ? 0U : EPOLLOUT));
    };
    watch(link.client, link.grpc.unsent.empty() && !link.is_paused);
    watch(link.grpc, link.client.unsent.empty());
}

void Relay::drop(const std::string &peer) {
    backend_.connections.remove(peer);
    const Link &link = links_.at(peer);
    if (link.frames) link.throttle->charge_frames(calls_per_cancellation * link.frames->calls(), 0);
    loop_.forget(link.client.socket.get());
    loop_.forget(link.grpc.socket.get());
    std::erase(refused_, peer);
    links_.erase(peer);
    on_close_();
}

}  // namespace hwtally::daemon
