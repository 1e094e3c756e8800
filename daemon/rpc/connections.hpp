#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "daemon/sessions/engine.hpp"
#include "daemon/threads/scheduler.hpp"

namespace hwtally::daemon {

// A client's connection, and the sessions that belong to it. Thread-safe.
class Connection {
  public:
    using Sessions = std::map<std::uint64_t, std::shared_ptr<Session>>;

    // One that is over its user's quota has a refusal, with which its calls are answered.
    Connection(Caller caller, Quotas &quotas);

    const Caller &caller() const { return caller_; }
    const std::optional<Error> &refusal() const { return refusal_; }

    std::uint64_t add_session(std::shared_ptr<Session> session);
    // Both throw if this connection has no such session.
    std::shared_ptr<Session> session(std::uint64_t id) const;
    void close_session(std::uint64_t id);
    Sessions sessions() const;
    // Closes those that have lost their right. Later calls on them are told why.
    void end_forbidden_sessions(const Engine &engine);
    // Replaces what close() does last. If that is past, it is done at once.
    void when_closed(std::function<void()> action);
    // Closes all sessions, and any that a call still in progress adds later.
    void close();

  private:
    Quotas::Grant grant_;
    const Caller caller_;
    std::optional<Error> refusal_;
    mutable std::mutex mutex_;
    Sessions sessions_;
    std::map<std::uint64_t, Error> forbidden_;
    std::function<void()> when_closed_;
    bool closed_ = false;
};

struct OpenSession {
    uid_t uid;
    pid_t client_pid;
    std::shared_ptr<Session> session;
};

// The open connections, by the name under which the server knows each one's peer. Thread-safe.
class Connections {
  public:
    ~Connections();

    void add(const std::string &peer, std::shared_ptr<Connection> connection);
    // Returns at once: closing counters can take milliseconds, and is done in the background.
    void remove(const std::string &peer);
    std::shared_ptr<Connection> find(const std::string &peer) const;
    std::vector<std::shared_ptr<Connection>> all() const;
    // Of all, by their ids.
    std::map<std::uint64_t, OpenSession> sessions() const;

  private:
    void close_removed();

    mutable std::mutex mutex_;
    std::map<std::string, std::shared_ptr<Connection>> open_;
    std::vector<std::shared_ptr<Connection>> removed_;
    Timer closer_{[this] { close_removed(); }};
};

}  // namespace hwtally::daemon
