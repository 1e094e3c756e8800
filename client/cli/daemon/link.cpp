#include "client/cli/daemon/link.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>

#include "client/cli/messages.hpp"

namespace hwtally::cli {
namespace {

// A socket that is there but fails is reported, never replaced.
bool needs_private_daemon() {
    const char *chosen = std::getenv("HWTALLY_SOCKET");
    struct stat file {};
    return (chosen == nullptr || *chosen == '\0') && lstat(hwtally_default_socket(), &file) != 0 &&
           (errno == ENOENT || errno == ENOTDIR);
}

}  // namespace

DaemonLink::DaemonLink(const std::vector<int> &measured_cpus) {
    socket_path_ = needs_private_daemon() ? private_.emplace().socket_path() : hwtally_default_socket();
    hwtally_client *client = nullptr;
    cli::check(hwtally_connect(socket_path_.c_str(), &client));
    client_.reset(client);
    if (private_) private_->start(measured_cpus);
}

int DaemonLink::check(int status) {
    if (status == -ECONNRESET && private_) throw private_->cause_of_end();
    return cli::check(status);
}

}  // namespace hwtally::cli
