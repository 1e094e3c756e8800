#include "daemon/systemd/journal.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdlib>

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/systemd/libsystemd.hpp"

namespace hwtally::daemon {
namespace {

enum class Sink { none, standard_error, journal };
std::atomic<Sink> journal_sink = Sink::none;

// The variable alone is not enough: a shell in a service passes it on.
bool standard_error_is_the_journal() {
    const char *stream = std::getenv("JOURNAL_STREAM");
    struct stat file {};
    return stream != nullptr && fstat(STDERR_FILENO, &file) == 0 &&
           formatted("{}:{}", file.st_dev, file.st_ino) == stream;
}

bool send_to_journal(std::vector<std::string> &lines) {
    std::vector<iovec> parts;
    for (std::string &line : lines) parts.push_back({line.data(), line.size()});
    try {
        return SD(journal_sendv)(parts.data(), static_cast<int>(parts.size())) >= 0;
    } catch (const Error &) {
        return false;
    }
}

// A pipe that nobody reads loses the line, rather than stop the daemon.
void write_to_standard_error(const std::string &message) {
    const std::string line = ("hwtally-accessd: " + message).substr(0, PIPE_BUF - 1) + "\n";
    pollfd stream{STDERR_FILENO, POLLOUT, 0};
    if (poll(&stream, 1, 0) != 1 || stream.revents != POLLOUT) return;
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}

}  // namespace

void open_journal() {
    journal_sink = standard_error_is_the_journal() ? Sink::journal : Sink::standard_error;
}

void journal(Priority priority, std::string_view event, std::string_view message,
             const std::vector<JournalField> &fields) {
    if (journal_sink == Sink::none) return;
    const std::string text = printable(message);
    if (journal_sink == Sink::journal) {
        std::vector lines{"MESSAGE=" + text, formatted("PRIORITY={}", static_cast<int>(priority)),
                          formatted("HWTALLY_EVENT={}", event)};
        for (const auto &[name, value] : fields)
            lines.push_back(formatted("HWTALLY_{}={}", name, printable(value)));
        if (send_to_journal(lines)) return;
    }
    write_to_standard_error(text);
}

void journal(Priority priority, std::string_view event, const Error &error,
             const std::vector<JournalField> &fields) {
    journal(priority, event, formatted("{}; {}", error.what(), error.remedy()), fields);
}

}  // namespace hwtally::daemon
