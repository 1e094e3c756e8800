#include "daemon/rpc/side_service.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <cstring>
#include <thread>

#include "common/os/cpu_time.hpp"
#include "daemon/sessions/marked_process.hpp"

namespace hwtally::daemon {
namespace {

// A client that does not read its replies is hung up on, rather than waited for.
bool send_answer(int client, SideAnswer &answer) {
    iovec data{&answer.reply, answer.size};
    const std::size_t rights_size = answer.descriptors.size() * sizeof(int);
    std::vector<cmsghdr> control(CMSG_SPACE(rights_size) / sizeof(cmsghdr) + 1);
    msghdr message{.msg_iov = &data, .msg_iovlen = 1};
    if (rights_size > 0) {
        message.msg_control = control.data();
        message.msg_controllen = CMSG_SPACE(rights_size);
        control[0].cmsg_len = CMSG_LEN(rights_size);
        control[0].cmsg_level = SOL_SOCKET;
        control[0].cmsg_type = SCM_RIGHTS;
        std::memcpy(CMSG_DATA(control.data()), answer.descriptors.data(), rights_size);
    }
    return sendmsg(client, &message, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
}

// An unread request would turn the hang-up into a reset, which hides the reply.
void refuse(int client, const Error &error) {
    side_request unread{};
    shutdown(client, SHUT_RD);
    recv(client, &unread, sizeof unread, MSG_DONTWAIT);
    SideAnswer answer = SideAnswer::of_failure(error);
    send_answer(client, answer);
}

SideAnswer ring_answer(const side_request &request, const Sampler &sampler) {
    if (request.action != SIDE_TAKE_RING || request.group >= sampler.rings().size())
        throw Error(Fault::invalid, "the request names no ring of the profile", "use 'hwtally profile'");
    const Sampler::Ring &ring = sampler.rings()[request.group];
    SideAnswer answer{.descriptors = {ring.descriptor}};
    answer.reply.count = ring.samplers.size();
    answer.size += ring.samplers.size() * sizeof(side_sampler);
    std::ranges::copy(ring.samplers, answer.reply.items.samplers);
    return answer;
}

}  // namespace

SideService::~SideService() {
    for (const auto &entry : clients_) {
        if (const auto client = entry.lock()) shutdown(client->get(), SHUT_RDWR);
    }
    const auto all_have_ended = serving_->get_future();
    serving_.reset();
    all_have_ended.wait();
}

void SideService::add(Descriptor connected) {
    const auto client = std::make_shared<Descriptor>(std::move(connected));
    std::erase_if(clients_, [](const auto &entry) { return entry.expired(); });
    clients_.push_back(client);
    try {
        auto caller = caller_of(client->get());
        if (!caller) throw Error(Fault::denied, "the daemon can't tell who has connected", "connect anew");
        auto grant = engine_.quotas().take(caller->uid, Resource::connections, 1);
        std::thread([this, client, who = std::move(*caller), kept = std::move(grant),
                     serving = serving_]() mutable {
            serve(client->get(), who);
            kept.reset();
            serving.reset();
        }).detach();
    } catch (const Error &error) {
        refuse(client->get(), error);
    } catch (const std::system_error &error) {
        refuse(client->get(), Error(Fault::exhausted, error.what(), "raise the daemon's limit on threads"));
    }
}

SideService::Served SideService::find_session(const Caller &caller, std::uint64_t token) const {
    for (const auto &[id, open] : connections_.sessions()) {
        const Session::Facts &facts = open.session->facts();
        if (token == 0 || facts.token != token) continue;
        if (open.uid == caller.uid) return {facts.markers, facts.sampler};
        throw Error(Fault::not_found, "the daemon has no session of this user for these markers",
                    "run the program as the user of 'hwtally stat -m'");
    }
    throw Error(Fault::not_found,
                "the markers' session is gone, as the daemon was restarted or the measurement has ended",
                "measure again");
}

void SideService::serve(int client, const Caller &caller) const {
    constexpr int session_check_ms = 500, pause_after_refusal_ms = 100;
    Throttle *const throttle = throttles_.of(caller.uid);
    std::chrono::nanoseconds charged_cpu_time{};
    MarkedProcess process(engine_, caller);
    std::optional<Served> session;  // the first that it has named
    for (bool is_open = true; is_open && (!session || !session->has_ended());) {
        pollfd readable{client, POLLIN, 0};
        if (poll(&readable, 1, session ? session_check_ms : -1) <= 0) continue;
        side_request request{};
        const ssize_t size = recv(client, &request, sizeof request, MSG_TRUNC);
        if (size <= 0) return;
        if (throttle != nullptr && !throttle->admits_markers()) {
            return refuse(
                client, Error(Fault::exhausted, "your markers have kept more than one CPU of the daemon busy",
                              "mark longer regions"));
        }
        try {
            if (size != sizeof request || request.format != SIDE_FORMAT) {
                throw Error(Fault::invalid, "the daemon does not know this marker library's requests",
                            "update the daemon");
            }
            if (!session) {
                session = find_session(caller, request.token);
                if (throttle != nullptr) throttle->refund_side_connection();
            }
            const auto markers = session->markers.lock();
            const auto sampler = session->sampler.lock();
            if (!markers && !sampler) return;
            SideAnswer answer = markers ? process.answer(request, *markers) : ring_answer(request, *sampler);
            is_open = send_answer(client, answer);
        } catch (const Error &error) {
            SideAnswer answer = SideAnswer::of_failure(error);
            is_open = send_answer(client, answer);
        } catch (const std::exception &) {
            return;
        }
        if (throttle == nullptr) continue;
        // Without a session there is no measurement that a wait could distort. A hang-up ends it.
        pollfd hung_up{client, 0, 0};
        if (!session) poll(&hung_up, 1, pause_after_refusal_ms);
        const auto cpu_time = cpu_time_of_this_thread();
        throttle->charge_markers(cpu_time - std::exchange(charged_cpu_time, cpu_time));
    }
}

}  // namespace hwtally::daemon
