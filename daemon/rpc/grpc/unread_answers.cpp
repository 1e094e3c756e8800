#include "daemon/rpc/grpc/unread_answers.hpp"

#include <grpcpp/support/byte_buffer.h>

namespace hwtally::daemon {
namespace {

// Follows one call, which has at most one message on its way.
class AnswerMeter final : public grpc::experimental::Interceptor {
  public:
    AnswerMeter(const Backend &backend, grpc::experimental::ServerRpcInfo &call)
        : backend_(backend), call_(call) {}
    AnswerMeter(const AnswerMeter &) = delete;
    ~AnswerMeter() override { forget_message(); }

    void Intercept(grpc::experimental::InterceptorBatchMethods *batch) override {
        using Hook = grpc::experimental::InterceptionHookPoints;
        if (batch->QueryInterceptionHookPoint(Hook::POST_SEND_MESSAGE)) forget_message();
        if (batch->QueryInterceptionHookPoint(Hook::PRE_SEND_MESSAGE)) {
            if (const grpc::ByteBuffer *message = batch->GetSerializedSendMessage()) count(message->Length());
        }
        batch->Proceed();
    }

  private:
    // The limit on calls in progress bounds those that are smaller.
    static constexpr std::size_t least_counted = 16 << 10;

    void count(std::size_t bytes) {
        forget_message();
        if (bytes < least_counted) return;
        const auto connection = backend_.connections.find(call_.server_context()->peer());
        throttle_ = connection ? backend_.throttles.of(connection->caller().uid) : nullptr;
        if (throttle_ == nullptr) return;
        bytes_ = static_cast<std::ptrdiff_t>(bytes);
        const bool is_stream = call_.type() != grpc::experimental::ServerRpcInfo::Type::UNARY;
        if (throttle_->add_unread(bytes_) > 4 * Throttle::most_unread_bytes && is_stream)
            call_.server_context()->TryCancel();
    }

    void forget_message() {
        if (bytes_ != 0) throttle_->add_unread(-std::exchange(bytes_, 0));
    }

    const Backend &backend_;
    grpc::experimental::ServerRpcInfo &call_;
    Throttle *throttle_ = nullptr;
    std::ptrdiff_t bytes_ = 0;
};

class AnswerMeters final : public grpc::experimental::ServerInterceptorFactoryInterface {
  public:
    explicit AnswerMeters(const Backend &backend) : backend_(backend) {}

    grpc::experimental::Interceptor *CreateServerInterceptor(
        grpc::experimental::ServerRpcInfo *call) override {
        return new AnswerMeter(backend_, *call);
    }

  private:
    const Backend &backend_;
};

}  // namespace

std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface> meter_of_unread_answers(
    const Backend &backend) {
    return std::make_unique<AnswerMeters>(backend);
}

}  // namespace hwtally::daemon
