// The input is a letter for the machine and the session, and then messages of one connection to the side
// socket, each after a byte with its length.
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "daemon/rpc/side_service.hpp"
#include "proto/side_socket.h"
#include "tests/fuzz/mock_node.hpp"
#include "tests/fuzz/target.hpp"

namespace hwtally::fuzz {
namespace {

// In a message, these stand for what differs from run to run.
constexpr std::uint64_t session_token = 1;
constexpr std::uint32_t own_thread = 1;

// A session of this process that serves markers.
struct MarkedSession {
    MarkedSession(MockNode &mock, const std::vector<daemon::GroupRequest> &groups) {
        const auto connection = std::make_shared<daemon::Connection>(MockNode::caller(true), mock.quotas);
        const auto session = mock.engine->open_session(
            {.scope = {daemon::TargetKind::process}, .groups = groups, .serves_markers = true},
            connection->caller());
        token = session->facts().token;
        connection->add_session(session);
        connections.add("peer", connection);
    }

    daemon::Connections connections;
    std::uint64_t token = 0;
};

MarkedSession &session_of(unsigned char letter) {
    static std::array<MarkedSession *, 8> sessions{};  // they last as long as their threads
    MarkedSession *&session = sessions.at(letter % sessions.size());
    if (session != nullptr) return *session;
    std::vector<daemon::GroupRequest> groups{{"cycles,instructions,task-clock"}, {"page-faults,task-clock"}};
    if ((letter & 4) != 0 && MockNode::of(letter).kernel.is_x86)
        groups.push_back({"power/energy-pkg/,cycles"});
    return *(session = new MarkedSession(MockNode::of(letter), groups));
}

// Returns the number of descriptors that came with it, which are closed.
std::size_t receive_reply(int socket, side_reply &reply, ssize_t &size) {
    iovec data{&reply, sizeof reply};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(SIDE_MOST_COUNTERS * sizeof(int))> control{};
    msghdr message{nullptr, 0, &data, 1, control.data(), control.size()};
    size = TEMP_FAILURE_RETRY(recvmsg(socket, &message, 0));
    const cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if (size <= 0 || rights == nullptr) return 0;
    const std::span descriptors(reinterpret_cast<const int *>(CMSG_DATA(rights)),
                                (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
    for (const int descriptor : descriptors) close(descriptor);
    return descriptors.size();
}

// The daemon hangs up after any exception but Error, so those show as a missing reply.
void exchange(int socket, std::string message, std::uint64_t token, bool &has_shown_token) {
    std::string_view head = message;
    auto request = take<side_request>(head);
    if (request.token == session_token) request.token = token;
    if (request.tid == own_thread) request.tid = gettid();
    std::memcpy(message.data(), &request, std::min(message.size(), sizeof request));
    require(TEMP_FAILURE_RETRY(send(socket, message.data(), message.size(), MSG_NOSIGNAL)) > 0,
            "the daemon listens on");
    const bool is_request = message.size() == sizeof request && request.format == SIDE_FORMAT;
    has_shown_token |= is_request && request.token == token;

    side_reply reply{};
    ssize_t size = 0;
    const std::size_t descriptors = receive_reply(socket, reply, size);
    const std::size_t item = request.action == SIDE_LEND ? sizeof(side_counter) : sizeof(side_value);
    require(std::cmp_equal(size, offsetof(side_reply, items) + reply.count * item), "a reply is whole");
    require(reply.cause[sizeof reply.cause - 1] == '\0', "a cause ends");
    if (reply.has_failed != 0)
        return require(reply.cause[0] != '\0' && descriptors == 0, "a refusal says why");
    require(is_request && has_shown_token, "only the session's markers are served");
    require(descriptors == 0 || (request.action == SIDE_LEND && request.tid != 0 &&
                                 tgkill(getpid(), static_cast<pid_t>(request.tid), 0) == 0),
            "only counters on the caller's threads are lent");
}

void fuzz_side_socket(std::string_view input) {
    const auto letter = take<unsigned char>(input);
    MockNode &mock = MockNode::of(letter);
    MarkedSession &session = session_of(letter);
    mock.configuration.markers_are_revocable = (letter & 8) != 0;
    const auto holdings = [&] {
        return std::pair(mock.kernel.open_events.load(), mock.quotas.used_by(getuid()));
    };
    const auto before = holdings();
    {
        std::array<int, 2> ends{};
        require(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()) == 0, "there is a socket");
        const Descriptor client(ends[0]);
        const daemon::Throttles throttles(4, mock.quotas);
        daemon::SideService service(*mock.engine, throttles, session.connections);
        service.add(Descriptor(ends[1]));
        for (bool has_shown_token = false; !input.empty();) {
            const auto length = take<unsigned char>(input);
            const std::string message(input.substr(0, length));
            input.remove_prefix(message.size());
            if (!message.empty()) exchange(client.get(), message, session.token, has_shown_token);
        }
    }
    require(holdings() == before, "all is released with the connection");
}

Inputs side_socket_seeds() {
    Inputs seeds;
    for (const char letter : std::string_view("014678")) {
        std::string &seed = seeds.emplace_back(1, letter);
        for (const auto action :
             {SIDE_LEND, SIDE_READ_PROCESS, SIDE_READ_SHARED, SIDE_LOCK_SOCKETS, SIDE_RELEASE}) {
            seed += static_cast<char>(sizeof(side_request));
            seed += bytes_of(side_request{.format = SIDE_FORMAT,
                                          .action = action,
                                          .token = session_token,
                                          .tid = own_thread,
                                          .sockets = 1});
        }
    }
    return seeds;
}

const Registration side_socket({"side_socket", fuzz_side_socket, side_socket_seeds, "\xff\xff\xff\xff"});

}  // namespace
}  // namespace hwtally::fuzz
