#pragma once

#include <sys/stat.h>

#include <functional>
#include <string>

#include "common/os/descriptor.hpp"
#include "daemon/policy/throttle.hpp"
#include "daemon/rpc/event_loop.hpp"

namespace hwtally::daemon {

// A listening UNIX socket, whose file it removes at the end.
class Listener {
  public:
    // Open to every user; the policy decides. Replaces the file of a daemon that has died, but no other.
    Listener(const std::string &path, int type);
    // Takes over a socket that listens at the path already.
    Listener(std::string path, Descriptor socket);
    // Of a service manager, which keeps the file.
    explicit Listener(Descriptor socket) : Listener("", std::move(socket)) {}
    Listener(const Listener &) = delete;
    ~Listener();

    // Passes on each new connection, non-blocking. While its user connects too often it waits here first: in
    // the kernel's queue, it would make other users' wait too.
    void accept_in(EventLoop &loop, const Throttles &throttles, Throttle::Socket kind,
                   std::function<void(Descriptor)> take);
    // Clients stay in the queue, where a service manager keeps them for the next daemon.
    void stop_accepting() { is_stopped_ = true; }

  private:
    // False if a client waits that can't even be turned away.
    bool accept_waiting();
    // False if it has left, or is hung up on because its user has too many waiting.
    bool admit(Descriptor client);
    void pause(std::chrono::microseconds time);
    void set_flooded(bool is_flooded);
    void check_for_flood();

    static constexpr int most_dropped = 256;  // in a tenth of a second
    static constexpr int most_at_once = 8;

    std::string path_;
    Descriptor socket_;
    Descriptor spare_;
    struct stat file_ {};

    EventLoop *loop_ = nullptr;
    const Throttles *throttles_ = nullptr;
    Throttle::Socket kind_{};
    std::function<void(Descriptor)> take_;
    std::map<const Throttle *, std::uint64_t> waiting_;
    int dropped_ = 0;
    bool checks_for_flood_ = false;
    bool is_flooded_ = false;
    bool is_stopped_ = false;
};

}  // namespace hwtally::daemon
