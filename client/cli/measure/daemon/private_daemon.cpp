#include "client/cli/measure/daemon/private_daemon.hpp"

#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "client/cli/measure/placement/cpus.hpp"
#include "common/os/files.hpp"
#include "common/os/system_calls.hpp"
#include "common/os/unix_socket.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "proto/sockets.h"

namespace hwtally::cli {
namespace {

std::string make_private_folder() {
    constexpr std::size_t longest_parent = 64;  // a socket's whole path has at most 107 bytes
    for (const char *parent : std::array<const char *, 4>{std::getenv("XDG_RUNTIME_DIR"),
                                                          std::getenv("TMPDIR"), "/tmp", "/dev/shm"}) {
        if (parent == nullptr || *parent != '/' || std::string_view(parent).size() > longest_parent) continue;
        std::string folder = formatted("{}/hwtally-XXXXXX", parent);
        if (mkdtemp(folder.data()) != nullptr) return folder;
    }
    throw Error(Fault::system, "can't make a folder for a private daemon's socket: " + errno_text(errno),
                "set TMPDIR to a short path that you may write to");
}

// A pipe that the daemon kept open would keep its reader waiting.
void close_from(int first) {
    if (close_descriptors_from(first)) return;
    for (const auto &name : list_folder("/proc/self/fd").value_or(std::vector<std::string>())) {
        const auto number = static_cast<int>(parse_unsigned(name).value_or(0));
        if (number >= first) close(number);
    }
}

void replace_descriptors(int complaints, int listener) {
    const int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    dup2(complaints >= 0 ? complaints : nothing, STDERR_FILENO);
    dup2(listener, HWTALLY_PRIVATE_LISTENER);
    fcntl(HWTALLY_PRIVATE_LISTENER, F_SETFD, 0);
    close_from(HWTALLY_PRIVATE_LISTENER + 1);
}

}  // namespace

PrivateDaemon::PrivateDaemon() : folder_(make_private_folder()), socket_path_(folder_ + "/accessd.sock") {
    try {
        listener_ = listen_unix(socket_path_, SOCK_STREAM);
    } catch (const Error &) {
        rmdir(folder_.c_str());
        throw;
    }
}

PrivateDaemon::~PrivateDaemon() {
    end();
    for (const auto &name : list_folder(folder_).value_or(std::vector<std::string>())) {
        unlink(formatted("{}/{}", folder_, name).c_str());
    }
    rmdir(folder_.c_str());
}

void PrivateDaemon::start(const std::vector<int> &cpus_to_avoid) {
    const std::string program = installed_path(HWTALLY_PRIVATE_PROGRAM);
    if (access(program.c_str(), X_OK) != 0) {
        throw Error(
            Fault::unavailable,
            formatted("no daemon is running, and {} can't be started: {}", program, errno_text(errno)),
            "install hwtally's daemon, or set HWTALLY_SOCKET to the socket of one that runs");
    }
    complaints_.reset(memfd_create("complaints", MFD_CLOEXEC));
    pid_ = fork();
    if (pid_ < 0) {
        throw Error(Fault::system, "can't start a private daemon: " + errno_text(errno),
                    "check the limit on processes (ulimit -u)");
    }
    if (pid_ == 0) {
        setpgid(0, 0);  // Ctrl-C is for the program, and the report must still be read
        const StepAside aside(cpus_to_avoid);
        replace_descriptors(complaints_.get(), listener_.get());
        execl(program.c_str(), program.c_str(), socket_path_.c_str(), nullptr);
        std::perror(program.c_str());
        _exit(127);
    }
    listener_.reset();
}

// It holds nothing that the kernel does not release, and an orderly end takes longer.
void PrivateDaemon::end() {
    if (pid_ <= 0) return;
    kill(pid_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(std::exchange(pid_, -1), &wait_status_, 0));
}

Error PrivateDaemon::cause_of_end() {
    end();
    if (WIFSIGNALED(wait_status_) && WTERMSIG(wait_status_) == SIGSYS) {
        return {Fault::perf_denied,
                "a seccomp filter, as in a container, ends a process that uses perf_event",
                formatted("allow perf_event_open in the filter, or start a daemon outside it: 'sudo {}'",
                          installed_path("sbin/hwtally-accessd"))};
    }
    std::string said(2000, '\0');
    said.resize(std::max<ssize_t>(pread(complaints_.get(), said.data(), said.size(), 0), 0));
    const auto lines = split(trimmed(said), '\n');
    const std::string how = WIFSIGNALED(wait_status_)
                                ? formatted("was ended by signal {}", WTERMSIG(wait_status_))
                                : "has stopped";
    return {Fault::unavailable,
            formatted("the private daemon {}{}{}", how, said.empty() ? "" : ": ", lines.front()),
            lines.size() == 2 ? std::string(trimmed(lines.back()))
                              : "check the limits on memory, processes and open files (ulimit -a)"};
}

}  // namespace hwtally::cli
