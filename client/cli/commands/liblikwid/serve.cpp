#include "client/cli/commands/liblikwid/serve.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "client/cli/commands/liblikwid/requests.hpp"
#include "common/os/files.hpp"
#include "common/os/write_all.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli::liblikwid {
namespace {

void carry_out(Call &call) {
    static const std::map<std::string, void (*)(Call &)> handlers{
        {"cpu", describe_cpu},          {"topology", describe_topology},  {"cpus", resolve_expression},
        {"group", describe_group},      {"evaluate", evaluate_rows},      {"groups", list_groups},
        {"check", check_cpus},          {"open", open_counters},          {"start", start_counters},
        {"read", read_counters},        {"close", close_counters},        {"open markers", open_markers},
        {"clock", describe_clock},      {"close markers", close_markers}, {"power", describe_power},
        {"change clock", change_clock}, {"temperature", read_temperature}};
    handlers.at(call.request.text())(call);
}

int errno_of(Fault fault) {
    static const std::map<Fault, int> numbers{
        {Fault::usage, EINVAL},     {Fault::invalid, EINVAL},       {Fault::not_found, ENOENT},
        {Fault::denied, EACCES},    {Fault::perf_denied, EPERM},    {Fault::unsupported, ENOTSUP},
        {Fault::exhausted, EDQUOT}, {Fault::wrong_state, EALREADY}, {Fault::unavailable, ECONNRESET}};
    return numbers.contains(fault) ? numbers.at(fault) : EIO;
}

std::string answer(Call &call) {
    Message head;
    try {
        carry_out(call);
        head.add(0, call.note);
        return head.bytes() + call.reply.bytes();
    } catch (const Error &error) {
        head.add(-errno_of(error.fault()), printable(error.what()) + "\n  " + printable(error.remedy()));
    } catch (const std::exception &error) {
        head.add(-EIO, printable(error.what()) + "\n  this is a fault in hwtally; please report it");
    }
    return head.bytes();
}

bool receive(void *bytes, std::size_t size) {
    return TEMP_FAILURE_RETRY(recv(STDIN_FILENO, bytes, size, MSG_WAITALL)) == static_cast<ssize_t>(size);
}

bool has_hung_up(const DaemonLink &link) {
    pollfd end{hwtally_client_descriptor(link.client()), POLLRDHUP, 0};
    return poll(&end, 1, 0) == 1;
}

}  // namespace

int serve() {
    // A pipe that it kept open would keep its reader waiting.
    for (const std::string &name : names_in("/proc/self/fd")) {
        const auto number = static_cast<int>(parse_unsigned(name).value_or(0));
        if (number > STDERR_FILENO) close(number);
    }
    signal(SIGPIPE, SIG_IGN);
    std::optional<Connection> connection;
    const auto daemon = [&]() -> Connection & {
        if (!connection || has_hung_up(connection->link)) connection.emplace().link.detect_hang();
        return *connection;
    };
    for (std::uint32_t size = 0; receive(&size, sizeof size);) {
        std::string bytes(size, '\0');
        if (!receive(bytes.data(), size)) break;
        Call call{Message(std::move(bytes)), Message(), "", daemon};
        std::string reply = answer(call);
        size = reply.size();
        if (!write_all(STDIN_FILENO, reply.insert(0, reinterpret_cast<const char *>(&size), sizeof size)))
            break;
        if (call.after_reply) call.after_reply();
    }
    return 0;
}

}  // namespace hwtally::cli::liblikwid
