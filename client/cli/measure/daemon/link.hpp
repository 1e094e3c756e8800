// The command's connection to a daemon: the system's, or else a private one.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/measure/daemon/private_daemon.hpp"
#include "hwtally/session.h"

namespace hwtally::cli {

template <typename Record>
using Answer = std::unique_ptr<const Record, decltype(&hwtally_result_free)>;

using Client = std::shared_ptr<hwtally_client>;

class DaemonLink {
  public:
    // A private daemon keeps off the measured CPUs where it can.
    explicit DaemonLink(const std::vector<int> &measured_cpus = {});
    // To a private one in any case.
    struct Private {};
    explicit DaemonLink(Private);

    // Whether it would connect to one, rather than start a private one.
    static bool has_system_daemon();
    // The id of the job that this process is in, if the daemon knows one.
    std::optional<std::string> current_job();

    // Null from an older daemon, as a cluster has while its nodes are upgraded one by one.
    Answer<hwtally_health> health();

    hwtally_client *client() const { return client_.get(); }
    const std::string &socket_path() const { return socket_path_; }
    bool is_private() const { return private_.has_value(); }

    // From now on, calls give up within seconds on a daemon that hangs. Its pid helps to tell.
    void detect_hang(pid_t daemon_pid = 0);
    // The connection for one more session, which that keeps for as long as it is open.
    Client client_for_session();
    // Closes a session once the next is due, or else with the connection. That spares a run its last call.
    void close_later(Client client, hwtally_session *session);
    // A further connection, to whichever daemon has the socket now.
    Client connect_again() const;
    void replace_client(Client client) { client_ = std::move(client); }

    // Throws if a call of libhwtally failed; where a private daemon has died, with the cause of that.
    int check(int status);

    // Makes a call that gives a record, such as ask<hwtally_node>(hwtally_get_node).
    template <typename Record, typename Call, typename... Arguments>
    Answer<Record> ask(Call call, Arguments... arguments) {
        const Record *record = nullptr;
        check(call(client(), arguments..., &record));
        return {record, hwtally_result_free};
    }

  private:
    std::string socket_path_;
    std::optional<PrivateDaemon> private_;  // outlives the connection
    Client client_;
    Client client_of_unclosed_;
    hwtally_session *unclosed_ = nullptr;
};

}  // namespace hwtally::cli
