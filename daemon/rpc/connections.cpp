#include "daemon/rpc/connections.hpp"

#include <atomic>

#include "common/text/format.hpp"
#include "daemon/systemd/journal.hpp"

namespace hwtally::daemon {

Connection::Connection(Caller caller, Quotas &quotas) : caller_(std::move(caller)) {
    try {
        grant_ = quotas.take(caller_.uid, Resource::connections, 1);
    } catch (const Error &error) {
        refusal_ = error;
    }
}

std::uint64_t Connection::add_session(std::shared_ptr<Session> session) {
    static std::atomic<std::uint64_t> latest_id = 0;
    const std::lock_guard lock(mutex_);
    if (closed_) throw Error(Fault::unavailable, "the connection has ended", "connect anew");
    return sessions_.emplace(++latest_id, std::move(session)).first->first;
}

std::shared_ptr<Session> Connection::session(std::uint64_t id) const {
    const std::lock_guard lock(mutex_);
    if (const auto ended = forbidden_.find(id); ended != forbidden_.end()) throw Error(ended->second);
    const auto found = sessions_.find(id);
    if (found == sessions_.end()) {
        throw Error(Fault::not_found, formatted("this connection has no session {}", id),
                    "a session serves only the connection that opened it, and ends with it");
    }
    return found->second;
}

void Connection::end_forbidden_sessions(const Engine &engine) {
    constexpr std::size_t most_remembered = 1024;
    for (const auto &[id, session] : sessions()) {
        const auto objection = engine.objection_to(*session, caller_);
        if (!objection) continue;
        const Error cause = objection->at("the daemon has ended the session");
        {
            const std::lock_guard lock(mutex_);
            if (sessions_.erase(id) == 0) continue;
            forbidden_.emplace(id, cause);
            if (forbidden_.size() > most_remembered) forbidden_.erase(forbidden_.begin());
        }
        session->end(cause);
        journal(Priority::notice, "session-ended", formatted("ended session {}: {}", id, objection->what()),
                {{"SESSION", std::to_string(id)}, {"UID", std::to_string(caller_.uid)}});
    }
}

void Connection::close_session(std::uint64_t id) {
    if (const std::lock_guard lock(mutex_); forbidden_.erase(id) != 0) return;
    const auto closing = session(id);  // outlasts the lock
    closing->abandon();
    const std::lock_guard lock(mutex_);
    sessions_.erase(id);
}

Connection::Sessions Connection::sessions() const {
    const std::lock_guard lock(mutex_);
    return sessions_;
}

void Connection::when_closed(std::function<void()> action) {
    std::unique_lock lock(mutex_);
    if (!closed_) return when_closed_.swap(action);
    lock.unlock();
    action();
}

void Connection::close() {
    std::unique_lock lock(mutex_);
    closed_ = true;
    const Sessions closing = std::exchange(sessions_, {});
    lock.unlock();
    for (const auto &[id, session] : closing) session->abandon();
    if (when_closed_) when_closed_();
}

Connections::~Connections() {
    closer_.stop();
    close_removed();
}

void Connections::add(const std::string &peer, std::shared_ptr<Connection> connection) {
    const std::lock_guard lock(mutex_);
    open_[peer] = std::move(connection);
}

void Connections::remove(const std::string &peer) {
    const std::lock_guard lock(mutex_);
    if (auto entry = open_.extract(peer)) removed_.push_back(std::move(entry.mapped()));
    closer_.run_soon();
}

std::shared_ptr<Connection> Connections::find(const std::string &peer) const {
    const std::lock_guard lock(mutex_);
    const auto found = open_.find(peer);
    return found == open_.end() ? nullptr : found->second;
}

std::vector<std::shared_ptr<Connection>> Connections::all() const {
    const std::lock_guard lock(mutex_);
    std::vector<std::shared_ptr<Connection>> connections;
    connections.reserve(open_.size());
    for (const auto &[peer, connection] : open_) connections.push_back(connection);
    return connections;
}

std::map<std::uint64_t, OpenSession> Connections::sessions() const {
    std::map<std::uint64_t, OpenSession> open;
    for (const auto &connection : all()) {
        for (const auto &[id, session] : connection->sessions())
            open[id] = {connection->caller().uid, connection->caller().pid, session};
    }
    return open;
}

void Connections::close_removed() {
    std::unique_lock lock(mutex_);
    const auto closing = std::exchange(removed_, {});
    lock.unlock();
    for (const auto &connection : closing) connection->close();
}

}  // namespace hwtally::daemon
