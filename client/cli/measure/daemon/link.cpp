#include "client/cli/measure/daemon/link.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "client/cli/render/terminal/messages.hpp"
#include "hwtally/jobs.h"

namespace hwtally::cli {
namespace {

Client connect_to(const std::string &socket_path) {
    hwtally_client *client = nullptr;
    check(hwtally_connect(socket_path.c_str(), &client));
    return {client, hwtally_disconnect};
}

}  // namespace

// A socket that is there but fails is reported, never replaced.
bool DaemonLink::has_system_daemon() {
    const char *chosen = std::getenv("HWTALLY_SOCKET");
    struct stat file {};
    return (chosen != nullptr && *chosen != '\0') || lstat(hwtally_default_socket(), &file) == 0 ||
           (errno != ENOENT && errno != ENOTDIR);
}

DaemonLink::DaemonLink(const std::vector<int> &measured_cpus) {
    socket_path_ = has_system_daemon() ? hwtally_default_socket() : private_.emplace().socket_path();
    client_ = connect_to(socket_path_);
    if (private_) private_->start(measured_cpus);
}

DaemonLink::DaemonLink(Private) {
    socket_path_ = private_.emplace().socket_path();
    client_ = connect_to(socket_path_);
    private_->start({});
}

void DaemonLink::detect_hang(pid_t daemon_pid) {
    hwtally_client_detect_hang(client(), private_ ? private_->pid() : daemon_pid);
}

Client DaemonLink::connect_again() const {
    Client client = connect_to(socket_path_);
    hwtally_client_detect_hang(client.get(), private_ ? private_->pid() : 0);
    return client;
}

Client DaemonLink::client_for_session() {
    constexpr long most_streams = 60;  // of the 64 calls that a connection may have in progress
    close_later(nullptr, nullptr);
    if (client_.use_count() > most_streams) client_ = connect_again();
    return client_;
}

void DaemonLink::close_later(Client client, hwtally_session *session) {
    hwtally_session_close(std::exchange(unclosed_, session));
    client_of_unclosed_ = std::move(client);
}

std::optional<std::string> DaemonLink::current_job() {
    const hwtally_jobs *jobs = nullptr;
    if (private_ || hwtally_list_jobs(client(), HWTALLY_JOBS_ONLY_CALLERS, 0, 0, &jobs) != 0)
        return std::nullopt;
    const Answer<hwtally_jobs> owned(jobs, hwtally_result_free);
    return jobs->count == 0 ? std::nullopt : std::optional<std::string>(jobs->items[0]->id);
}

Answer<hwtally_health> DaemonLink::health() {
    const hwtally_health *found = nullptr;
    if (const int status = hwtally_get_health(client(), &found); status != -ENOTSUP) check(status);
    return {found, hwtally_result_free};
}

int DaemonLink::check(int status) {
    if (status == -ECONNRESET && private_) throw private_->cause_of_end();
    return cli::check(status);
}

}  // namespace hwtally::cli
