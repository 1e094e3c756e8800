#include "daemon/rpc/listener.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>

#include <cerrno>

#include "common/error.hpp"
#include "common/os/unix_socket.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {
namespace {

bool has_left(const Descriptor &client) {
    pollfd hung_up{client.get(), 0, 0};
    return poll(&hung_up, 1, 0) == 1;
}

void remove_if_stale(const std::string &path, int type) {
    struct stat file {};
    if (lstat(path.c_str(), &file) != 0) return;
    if (!S_ISSOCK(file.st_mode)) {
        throw Error(Fault::invalid, in_quotes(path) + " exists and is no socket",
                    "give --socket another path");
    }
    if (connect_unix(path, type | SOCK_NONBLOCK) || errno == EAGAIN) {
        throw Error(Fault::unavailable, "a daemon already listens on " + in_quotes(path),
                    "stop that one, or give --socket another path");
    }
    if (errno == ECONNREFUSED) unlink(path.c_str());
}

Descriptor listen_for_everyone(const std::string &path, int type) {
    const mode_t old_mask = umask(0022);
    if (const auto slash = path.rfind('/'); slash != std::string::npos)
        mkdir(path.substr(0, slash).c_str(), 0755);
    remove_if_stale(path, type);
    umask(0111);
    Descriptor socket = listen_unix(path, type);
    umask(old_mask);
    return socket;
}

}  // namespace

Listener::Listener(const std::string &path, int type) : Listener(path, listen_for_everyone(path, type)) {}

Listener::Listener(std::string path, Descriptor socket)
    : path_(std::move(path)), socket_(std::move(socket)), spare_(open("/", O_PATH | O_CLOEXEC)) {
    if (fcntl(socket_.get(), F_SETFL, O_NONBLOCK) != 0 ||
        (!path_.empty() && lstat(path_.c_str(), &file_) != 0)) {
        throw Error(Fault::invalid,
                    formatted("no socket listens at {}: {}", in_quotes(path_), errno_text(errno)),
                    "this program is for hwtally's own use; start hwtally-accessd");
    }
}

Listener::~Listener() {
    struct stat now {};
    if (lstat(path_.c_str(), &now) == 0 && now.st_ino == file_.st_ino && now.st_dev == file_.st_dev) {
        unlink(path_.c_str());
    }
}

void Listener::accept_in(EventLoop &loop, const Throttles &throttles, Throttle::Socket kind,
                         std::function<void(Descriptor)> take) {
    loop_ = &loop;
    throttles_ = &throttles;
    kind_ = kind;
    take_ = std::move(take);
    set_flooded(false);  // an earlier daemon may have ended in a flood
    loop.watch(socket_.get(), EPOLLIN, [this](std::uint32_t) {
        if (is_stopped_ || !accept_waiting())
            return pause(std::chrono::milliseconds(50));  // or it would spin
        if (dropped_ > 0 && !checks_for_flood_) check_for_flood();
        if (is_flooded_) pause(std::chrono::microseconds(150));
    });
}

bool Listener::admit(Descriptor client) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(client.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return false;
    Throttle *throttle = throttles_->of(peer.uid);
    if (throttle != nullptr && (has_left(client) || waiting_[throttle] >= throttle->most_calls()))
        return false;
    const auto due = throttle != nullptr ? throttle->charge_connection(kind_) : Throttle::Clock::time_point();
    if (due <= Throttle::Clock::now()) {
        take_(std::move(client));
        return true;
    }

    ++waiting_[throttle];
    loop_->at(due, [this, throttle, kept = std::make_shared<Descriptor>(std::move(client))] {
        --waiting_[throttle];
        if (!has_left(*kept)) take_(std::move(*kept));
    });
    return true;
}

void Listener::pause(std::chrono::microseconds time) {
    loop_->change(socket_.get(), 0);
    loop_->at(EventLoop::Clock::now() + time, [this] { loop_->change(socket_.get(), EPOLLIN); });
}

// A user who connects and leaves at once would fill the queue that all share, and others would wait behind
// thousands. With a short queue it is that user who waits, in connect().
void Listener::set_flooded(bool is_flooded) {
    is_flooded_ = is_flooded;
    listen(socket_.get(), is_flooded ? most_at_once - 1 : SOMAXCONN);
}

void Listener::check_for_flood() {
    set_flooded(dropped_ > most_dropped);
    checks_for_flood_ = std::exchange(dropped_, 0) > 0;
    if (checks_for_flood_)
        loop_->at(EventLoop::Clock::now() + std::chrono::milliseconds(100), [this] { check_for_flood(); });
}

bool Listener::accept_waiting() {
    const auto accept_one = [this] {
        return Descriptor(accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    };
    if (!spare_) spare_.reset(open("/", O_PATH | O_CLOEXEC));
    for (int taken = 1;; ++taken) {
        Descriptor client = accept_one();
        if (!client) break;
        if (!admit(std::move(client)) && ++dropped_ == most_dropped + 1) set_flooded(true);
        if (taken == most_at_once) return true;
    }
    if (errno != EMFILE && errno != ENFILE) return errno != ENOMEM && errno != ENOBUFS;
    // Out of descriptors, the client would wait. Hang up on it instead, unless another thread takes the
    // spare.
    spare_.reset();
    const bool has_hung_up = static_cast<bool>(accept_one());
    spare_.reset(open("/", O_PATH | O_CLOEXEC));
    return has_hung_up;
}

}  // namespace hwtally::daemon
