#include "daemon/rpc/private_server.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <nghttp2/nghttp2.h>
#include <sys/socket.h>

#include <condition_variable>
#include <cstring>
#include <thread>

#include "common/text/format.hpp"

namespace hwtally::daemon {

struct HttpStream {
    std::string path, request;
    std::size_t request_size = 0;  // also what was too much to keep
    std::string answer;
    std::size_t sent = 0;  // of the answer
    std::optional<CallStatus> status;
    bool has_responded = false;
    bool is_closed = false;
};

namespace {

// A message is preceded by a flag for compression and its length, big-endian.
constexpr std::size_t message_prefix_size = 5;

nghttp2_nv http_header(std::string_view name, std::string_view value) {
    const auto bytes = [](std::string_view text) {
        // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): nghttp2 copies them
        return reinterpret_cast<std::uint8_t *>(const_cast<char *>(text.data()));
    };
    return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

void submit_status(nghttp2_session *http, std::int32_t id, const CallStatus &status) {
    std::string message;
    for (const unsigned char letter : status.message)
        message += std::isalnum(letter) != 0 ? std::string(1, static_cast<char>(letter))
                                             : formatted("%{:02X}", letter);
    const std::string code = std::to_string(status.code);
    const std::array trailers{http_header("grpc-status", code), http_header("grpc-message", message),
                              http_header(CallStatus::fault_key, status.fault)};
    nghttp2_submit_trailer(http, id, trailers.data(), status.code == CallStatus::ok ? 1 : trailers.size());
}

ssize_t give_answer(nghttp2_session *http, std::int32_t id, std::uint8_t *buffer, std::size_t room,
                    std::uint32_t *flags, nghttp2_data_source *source, void * /*link*/) {
    HttpStream &stream = *static_cast<HttpStream *>(source->ptr);
    const std::size_t size = stream.answer.copy(reinterpret_cast<char *>(buffer), room, stream.sent);
    stream.sent += size;
    if (stream.sent == stream.answer.size() && stream.status) {
        *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
        submit_status(http, id, *stream.status);
    } else if (size == 0) {
        return NGHTTP2_ERR_DEFERRED;
    }
    return static_cast<ssize_t>(size);
}

}  // namespace

// One connection. Its mutex guards nghttp2 and the streams.
class PrivateServer::Link : public std::enable_shared_from_this<Link> {
  public:
    Link(const PrivateServer &server, Descriptor socket, std::shared_ptr<Connection> connection)
        : serving_(server.serving_),
          server_(server),
          socket_(std::move(socket)),
          connection_(std::move(connection)) {}

    void hang_up() const { shutdown(socket_.get(), SHUT_RDWR); }

    void serve() {
        std::array<std::uint8_t, 16384> bytes;
        for (bool is_open = start_http(); is_open;) {
            const ssize_t size = TEMP_FAILURE_RETRY(recv(socket_.get(), bytes.data(), bytes.size(), 0));
            const std::lock_guard lock(mutex_);
            is_open = size > 0 && nghttp2_session_mem_recv(http_.get(), bytes.data(), size) >= 0;
            if (is_open) flush();
        }
        hang_up();
        const std::lock_guard lock(mutex_);
        for (const auto &[id, stream] : streams_) stream->is_closed = true;
        has_sent_.notify_all();
    }

  private:
    class HttpExchange final : public Exchange {
      public:
        HttpExchange(Link &link, std::int32_t id, HttpStream &stream, bool is_stream)
            : link_(link), id_(id), stream_(stream), is_stream_(is_stream) {}

        bool is_cancelled() const override {
            const std::lock_guard lock(link_.mutex_);
            return stream_.is_closed;
        }

        bool send(const google::protobuf::MessageLite &message) override {
            std::string bytes(message_prefix_size, '\0');
            message.AppendToString(&bytes);
            const std::uint32_t length = htonl(bytes.size() - message_prefix_size);
            std::memcpy(&bytes[1], &length, sizeof length);
            std::unique_lock lock(link_.mutex_);
            stream_.answer = std::move(bytes);
            stream_.sent = 0;
            if (!is_stream_) return true;  // it leaves together with the status
            link_.respond(id_, stream_);
            link_.has_sent_.wait(lock,
                                 [&] { return stream_.is_closed || stream_.sent == stream_.answer.size(); });
            return !stream_.is_closed;
        }

      private:
        Link &link_;
        std::int32_t id_;
        HttpStream &stream_;
        bool is_stream_;
    };

    static Link &of(void *context) { return *static_cast<Link *>(context); }

    static int take_header(nghttp2_session *, const nghttp2_frame *frame, const std::uint8_t *name,
                           std::size_t name_size, const std::uint8_t *value, std::size_t value_size,
                           std::uint8_t /*flags*/, void *link) {
        if (std::string(name, name + name_size) != ":path") return 0;
        of(link).streams_.emplace(frame->hd.stream_id,
                                  std::make_shared<HttpStream>(HttpStream{{value, value + value_size}}));
        return 0;
    }

    static int take_data(nghttp2_session *, std::uint8_t /*flags*/, std::int32_t id,
                         const std::uint8_t *bytes, std::size_t size, void *link) {
        const auto found = of(link).streams_.find(id);
        if (found == of(link).streams_.end()) return 0;
        HttpStream &stream = *found->second;
        stream.request_size += size;
        if (stream.request_size <= message_prefix_size + largest_request)
            stream.request.append(bytes, bytes + size);
        return 0;
    }

    static int take_frame(nghttp2_session *, const nghttp2_frame *frame, void *link) {
        const auto found = of(link).streams_.find(frame->hd.stream_id);
        const bool ends_request =
            frame->hd.type <= NGHTTP2_HEADERS && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
        if (!ends_request || found == of(link).streams_.end()) return 0;
        try {
            std::thread(&Link::run_call, of(link).shared_from_this(), found->first, found->second).detach();
        } catch (const std::system_error &error) {
            found->second->status = CallStatus::of(
                Error(Fault::exhausted, formatted("the daemon can't start a thread: {}", error.what()),
                      "raise the limit on processes (ulimit -u)"));
            of(link).submit_answer(found->first, *found->second);
        }
        return 0;
    }

    static int take_end(nghttp2_session *, std::int32_t id, std::uint32_t /*error*/, void *link) {
        if (const auto ended = of(link).streams_.extract(id)) ended.mapped()->is_closed = true;
        return 0;
    }

    bool start_http() {
        nghttp2_session_callbacks *callbacks = nullptr;
        if (nghttp2_session_callbacks_new(&callbacks) != 0) return false;
        nghttp2_session_callbacks_set_on_header_callback(callbacks, take_header);
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, take_data);
        nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, take_frame);
        nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, take_end);
        nghttp2_session *http = nullptr;
        nghttp2_session_server_new(&http, callbacks, this);
        nghttp2_session_callbacks_del(callbacks);
        http_.reset(http);
        const nghttp2_settings_entry most_calls{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS,
                                                most_calls_per_connection};
        return http_ && nghttp2_submit_settings(http, NGHTTP2_FLAG_NONE, &most_calls, 1) == 0;
    }

    CallStatus answer(std::int32_t id, HttpStream &stream) {
        if (stream.request_size != stream.request.size())
            return {CallStatus::resource_exhausted, formatted("it is larger than {} bytes", largest_request)};
        if (stream.request.size() < message_prefix_size || stream.request[0] != 0)
            return {CallStatus::internal};
        for (const auto &service : server_.services_) {
            const auto method = std::ranges::find(service->methods(), stream.path, &Method::path);
            if (method == service->methods().end()) continue;
            HttpExchange exchange(*this, id, stream, method->is_stream);
            return method->answer({exchange, *connection_},
                                  std::string_view(stream.request).substr(message_prefix_size));
        }
        return {CallStatus::unimplemented};
    }

    void run_call(std::int32_t id, const std::shared_ptr<HttpStream> &stream) {
        CallStatus status = answer(id, *stream);
        const std::lock_guard lock(mutex_);
        stream->status = std::move(status);
        respond(id, *stream);
    }

    void submit_answer(std::int32_t id, HttpStream &stream) {
        if (std::exchange(stream.has_responded, true))
            return void(nghttp2_session_resume_data(http_.get(), id));
        const std::array headers{http_header(":status", "200"),
                                 http_header("content-type", "application/grpc")};
        const nghttp2_data_provider body{{.ptr = &stream}, give_answer};
        nghttp2_submit_response(http_.get(), id, headers.data(), headers.size(), &body);
    }

    void respond(std::int32_t id, HttpStream &stream) {
        if (stream.is_closed) return;
        submit_answer(id, stream);
        flush();
    }

    // This may wait under the lock, but only for a client that is in no call: that reads as it writes.
    void flush() {
        std::string frames;
        const std::uint8_t *bytes = nullptr;
        for (ssize_t size = 0; (size = nghttp2_session_mem_send(http_.get(), &bytes)) > 0;)
            frames.append(bytes, bytes + size);
        for (std::string_view rest = frames; !rest.empty();) {
            const ssize_t sent =
                TEMP_FAILURE_RETRY(::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL));
            if (sent < 0) hang_up();
            rest.remove_prefix(sent < 0 ? rest.size() : sent);
        }
        has_sent_.notify_all();
    }

    std::shared_ptr<std::promise<void>> serving_;  // goes last
    const PrivateServer &server_;
    const Descriptor socket_;
    const std::shared_ptr<Connection> connection_;
    std::mutex mutex_;
    std::condition_variable has_sent_;
    std::map<std::int32_t, std::shared_ptr<HttpStream>> streams_;
    std::unique_ptr<nghttp2_session, decltype(&nghttp2_session_del)> http_{nullptr, nghttp2_session_del};
};

PrivateServer::~PrivateServer() {
    for (const auto &entry : links_) {
        if (const auto link = entry.lock()) link->hang_up();
    }
    const auto all_have_ended = serving_->get_future();
    serving_.reset();
    all_have_ended.wait();
}

void PrivateServer::add(Descriptor client) {
    auto caller = caller_of(client.get());
    if (!caller || fcntl(client.get(), F_SETFL, 0) != 0) return on_close_();
    const auto connection = std::make_shared<Connection>(std::move(*caller), backend_.quotas);
    const auto link = std::make_shared<Link>(*this, std::move(client), connection);
    std::erase_if(links_, [](const auto &entry) { return entry.expired(); });
    links_.push_back(link);
    const std::string name = std::to_string(++serial_);
    const auto forget = [this, name] {
        backend_.connections.remove(name);
        on_close_();
    };
    backend_.connections.add(name, connection);
    try {
        std::thread([link, forget] {
            link->serve();
            forget();
        }).detach();
    } catch (const std::system_error &) {
        forget();  // the client sees a hang-up
    }
}

}  // namespace hwtally::daemon
