#include "daemon/rpc/grpc/grpc_server.hpp"

#include <absl/synchronization/mutex.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/support/method_handler.h>

#include <climits>

#include "common/text/text.hpp"
#include "daemon/rpc/grpc/unread_answers.hpp"
#include "daemon/rpc/services.hpp"
#include "proto/compression.hpp"

namespace hwtally::daemon {
namespace {

using Bytes = grpc::ByteBuffer;

class GrpcExchange final : public Exchange {
  public:
    GrpcExchange(grpc::ServerContext &context, std::function<bool(Bytes &)> write)
        : context_(context), write_(std::move(write)) {}

    bool is_cancelled() const override { return context_.IsCancelled(); }

    bool send(const google::protobuf::MessageLite &message) override {
        Bytes bytes;
        bool is_own = false;
        return grpc::SerializationTraits<google::protobuf::MessageLite>::Serialize(message, &bytes, &is_own)
                   .ok() &&
               write_(bytes);
    }

    grpc::Status answer(const Method &method, const Bytes &request, const Connections &connections) {
        CallStatus status{CallStatus::internal};
        grpc::Slice slice;
        if (const auto connection = connections.find(context_.peer()); !connection) {
            status = CallStatus::of(Error(
                Fault::denied, "the daemon can't tell who the peer " + in_quotes(context_.peer()) + " is",
                "if this happens on every call, this release of gRPC does not suit hwtally"));
        } else if (request.DumpToSingleSlice(&slice).ok()) {
            status = method.answer({*this, *connection},
                                   {reinterpret_cast<const char *>(slice.begin()), slice.size()});
        }
        if (!status.fault.empty()) context_.AddTrailingMetadata(CallStatus::fault_key, status.fault);
        return {static_cast<grpc::StatusCode>(status.code), status.message};
    }

  private:
    grpc::ServerContext &context_;
    std::function<bool(Bytes &)> write_;
};

// Registers methods as the code of gRPC's generator does, but for messages as bytes.
class GrpcService final : public grpc::Service {
  public:
    GrpcService(const daemon::Service &service, const Connections &connections) {
        using namespace grpc::internal;
        for (const Method &method : service.methods()) {
            const auto unary = [&](GrpcService *, grpc::ServerContext *context, const Bytes *request,
                                   Bytes *response) {
                const auto keep = [&](Bytes &bytes) {
                    response->Swap(&bytes);
                    return true;
                };
                return GrpcExchange(*context, keep).answer(method, *request, connections);
            };
            const auto stream = [&](GrpcService *, grpc::ServerContext *context, const Bytes *request,
                                    grpc::ServerWriter<Bytes> *writer) {
                const auto write = [&](Bytes &bytes) { return writer->Write(bytes); };
                return GrpcExchange(*context, write).answer(method, *request, connections);
            };
            AddMethod(
                method.is_stream
                    ? new RpcServiceMethod(
                          method.path.c_str(), RpcMethod::SERVER_STREAMING,
                          new ServerStreamingHandler<GrpcService, Bytes, Bytes>(stream, this))
                    : new RpcServiceMethod(method.path.c_str(), RpcMethod::NORMAL_RPC,
                                           new RpcMethodHandler<GrpcService, Bytes, Bytes>(unary, this)));
        }
    }
};

}  // namespace

struct GrpcServer::Parts {
    Services services;
    std::vector<std::unique_ptr<grpc::Service>> registered;
    std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor;
    std::unique_ptr<grpc::Server> server;
};

GrpcServer::GrpcServer(Backend &backend) : parts_(new Parts{make_services(backend)}) {
    // Debian builds Abseil with this debugging aid, which puts every lock of gRPC's behind one more.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    builder.SetMaxReceiveMessageSize(largest_request);
    refuse_compressed_requests(builder);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, most_calls_per_connection);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    // libhwtally has no thread to answer a ping, and the kernel tells when a client has gone.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, INT_MAX);
    builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 4);  // else most calls start a thread
    for (const auto &service : parts_->services)
        builder.RegisterService(
            parts_->registered.emplace_back(new GrpcService(*service, backend.connections)).get());
    std::vector<std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>> interceptors;
    interceptors.push_back(meter_of_unread_answers(backend));
    builder.experimental().SetInterceptorCreators(std::move(interceptors));
    parts_->acceptor = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        grpc::InsecureServerCredentials());
    parts_->server = builder.BuildAndStart();
    if (!parts_->server)
        throw Error(Fault::system, "gRPC did not start", "check the limits on threads and open files");
}

GrpcServer::~GrpcServer() {
    parts_->server->Shutdown(std::chrono::system_clock::now());
}

void GrpcServer::add(int socket) {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
    connection.fd = socket;
    parts_->acceptor->HandleNewConnection(&connection);
}

}  // namespace hwtally::daemon
