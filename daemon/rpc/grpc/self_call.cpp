#include "daemon/rpc/grpc/self_call.hpp"

#include <fcntl.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/client_unary_call.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <thread>

#include "daemon/rpc/services.hpp"
#include "hwtally/v1/node.pb.h"

namespace hwtally::daemon {
namespace {

Error self_call_impossible() {
    return {Fault::system, "can't test the relay: " + errno_text(errno), "raise the limit on open files"};
}

// As a generated stub does it.
grpc::Status call_without_arguments(grpc::Channel &channel, const char *path, grpc::ClientContext &context,
                                    google::protobuf::MessageLite &response) {
    using google::protobuf::MessageLite;
    return grpc::internal::BlockingUnaryCall<MessageLite, MessageLite>(
        &channel, {path, grpc::internal::RpcMethod::NORMAL_RPC}, &context, v1::GetNodeRequest(), &response);
}

}  // namespace

SelfCaller::SelfCaller(Relay &relay) {
    std::array<int, 2> pair{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair.data()) != 0)
        throw self_call_impossible();
    relay.add(Descriptor(pair[0]));
    channel_ = grpc::CreateInsecureChannelFromFd("self", pair[1]);
}

// The acceptor is experimental and the form of a peer's name undocumented, so a call proves both.
void SelfCaller::check_identification(EventLoop &loop) const {
    std::array<int, 2> done{};
    if (pipe2(done.data(), O_CLOEXEC) != 0) throw self_call_impossible();
    const Descriptor done_signal(done[0]);
    grpc::Status status;
    v1::GetNodeResponse response;
    std::jthread client([&, keep_open = Descriptor(done[1])] {
        grpc::ClientContext context;
        context.set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(1));
        status = call_without_arguments(*channel_, "/hwtally.v1.Node/GetNode", context, response);
    });
    loop.watch(done_signal.get(), EPOLLIN, [&](std::uint32_t) { loop.stop(); });
    loop.run();
    loop.forget(done_signal.get());
    client.join();
    if (!status.ok() || response.caller_uid() != geteuid()) {
        throw Error(Fault::system, "the daemon's test call to itself failed: " + status.error_message(),
                    "check its limit on open files; else gRPC " + grpc::Version() + " may not suit hwtally");
    }
}

bool SelfCaller::is_answered(std::chrono::microseconds within, const std::stop_token &stop) const {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + within);
    const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
    v1::GetStatusResponse response;
    const grpc::Status status =
        call_without_arguments(*channel_, "/hwtally.v1.Node/GetStatus", context, response);
    return status.ok() || context.GetServerTrailingMetadata().contains(CallStatus::fault_key);
}

}  // namespace hwtally::daemon
