#include "daemon/gateway/forwarder.hpp"

#include <grpc/grpc_security_constants.h>
#include <grpcpp/create_channel.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "common/error.hpp"
#include "common/text/text.hpp"
#include "daemon/gateway/subjects.hpp"

namespace hwtally::gateway {
namespace {

constexpr std::array<std::string_view, 7> reading_methods{
    "/hwtally.v1.Jobs/GetJob",   "/hwtally.v1.Jobs/ListJobs",  "/hwtally.v1.Jobs/FindJobs",
    "/hwtally.v1.Jobs/SumJobs",  "/hwtally.v1.Jobs/ReadSpool", "/hwtally.v1.Node/GetNode",
    "/hwtally.v1.Node/GetHealth"};

std::shared_ptr<grpc::Channel> channel_to(const std::string &socket) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    // By default, a daemon that is back would go unnoticed for up to two minutes.
    arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
    arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
    return grpc::CreateCustomChannel("unix:" + socket, grpc::InsecureChannelCredentials(), arguments);
}

// One call. It deletes itself when gRPC is done with it.
class Call final : public grpc::ServerGenericBidiReactor {
  public:
    Call(grpc::GenericCallbackServerContext &context, grpc::GenericStub &daemon,
         const grpc::Status &admission)
        : context_(context), daemon_(daemon) {
        admission.ok() ? StartRead(&request_) : Finish(admission);
    }

    void OnReadDone(bool has_request) override {
        if (!has_request)
            return Finish({grpc::INVALID_ARGUMENT, "the call has no request\nsend one message"});
        onward_ = grpc::ClientContext::FromCallbackServerContext(context_);
        daemon_.UnaryCall(onward_.get(), context_.method(), {}, &request_, &response_,
                          [this](const grpc::Status &status) { answer(status); });
    }

    void OnDone() override { delete this; }

  private:
    void answer(const grpc::Status &status) {
        if (status.ok()) return StartWriteAndFinish(&response_, {}, status);
        const auto &trailers = onward_->GetServerTrailingMetadata();
        if (const auto fault = trailers.find("hwtally-fault"); fault != trailers.end()) {
            context_.AddTrailingMetadata("hwtally-fault", {fault->second.begin(), fault->second.end()});
        } else if (status.error_code() == grpc::UNAVAILABLE) {
            return Finish({grpc::UNAVAILABLE,
                           "the gateway can't reach the node's daemon\nstart hwtally-accessd there"});
        }
        Finish(status);
    }

    grpc::GenericCallbackServerContext &context_;
    grpc::GenericStub &daemon_;
    std::unique_ptr<grpc::ClientContext> onward_;
    grpc::ByteBuffer request_, response_;
};

// As the list of subjects has them; the subject comes first.
std::vector<std::string> names_of_peer(const grpc::AuthContext &peer) {
    std::vector<std::string> names;
    for (const grpc::string_ref &subject : peer.FindPropertyValues(GRPC_X509_SUBJECT_PROPERTY_NAME))
        names.emplace_back(subject.begin(), subject.end());
    for (const grpc::string_ref &name : peer.FindPropertyValues(GRPC_PEER_DNS_PROPERTY_NAME))
        names.push_back("DNS:" + lowercase({name.data(), name.size()}));
    return names;
}

}  // namespace

Forwarder::Forwarder(const std::string &daemon_socket, std::string subjects_path)
    : daemon_(channel_to(daemon_socket)), subjects_path_(std::move(subjects_path)) {}

grpc::Status Forwarder::admit(const grpc::GenericCallbackServerContext &context) const {
    const std::vector<std::string> names = names_of_peer(*context.auth_context());
    try {
        const std::vector<std::string> listed = read_subjects(subjects_path_);
        if (std::ranges::find_first_of(names, listed) == names.end()) {
            return {grpc::PERMISSION_DENIED, "the gateway does not list " + in_quotes(joined(names, "; ")) +
                                                 "\nask the admin to add it to the file of subjects"};
        }
    } catch (const Error &error) {
        std::fprintf(stderr, "hwtally-gateway: %s\n", printable(error.what()).c_str());
        return {grpc::PERMISSION_DENIED,
                "the gateway can't use its file of subjects\nask the admin to see its log"};
    }
    if (std::ranges::find(reading_methods, context.method()) == reading_methods.end())
        return {grpc::UNIMPLEMENTED,
                "the gateway only reads jobs\ncall GetJob, ListJobs, FindJobs, SumJobs, ReadSpool, GetNode "
                "or GetHealth"};
    return grpc::Status::OK;
}

grpc::ServerGenericBidiReactor *Forwarder::CreateReactor(grpc::GenericCallbackServerContext *context) {
    return new Call(*context, daemon_, admit(*context));
}

}  // namespace hwtally::gateway
