#include "client/cli/commands/monitor/http_server.hpp"

#include <dlfcn.h>
#include <microhttpd.h>
#include <netdb.h>

#include <array>
#include <memory>
#include <vector>

#include "common/error.hpp"
#include "common/os/descriptor.hpp"
#include "common/os/lazy_library.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// Loaded on first use: with its TLS library, it would slow the start of every command.
void *microhttpd_symbol(const char *name) {
    static const LazyLibrary library(
        "libmicrohttpd.so.12", RTLD_LAZY,
        "install that library (Debian: libmicrohttpd12), or write a textfile with -o");
    return library.symbol(name);
}

#define MHD(name) reinterpret_cast<decltype(&MHD_##name)>(microhttpd_symbol("MHD_" #name))

Descriptor listen_on(const std::string &address) {
    const std::size_t colon = address.rfind(':');
    const std::string port = address.substr(colon + 1);
    std::string host = colon == std::string::npos || colon == 0 ? "127.0.0.1" : address.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
    if (parse_unsigned(port).value_or(UINT64_MAX) > UINT16_MAX)
        throw Error(Fault::usage, in_quotes(address) + " has no port from 0 to 65535",
                    "give --listen 9870, or HOST:PORT such as [::]:9870");
    const auto failure = [&](const std::string &cause) {
        return Error(Fault::system, formatted("can't listen on {}: {}", in_quotes(address), cause),
                     "give an address of this node, and a port that is free");
    };
    const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo *found = nullptr;
    if (const int code = getaddrinfo(host.c_str(), port.c_str(), &wanted, &found))
        throw failure(gai_strerror(code));
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
    Descriptor listener(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const int yes = 1;
    if (!listener || setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
        bind(listener.get(), found->ai_addr, found->ai_addrlen) != 0 ||
        listen(listener.get(), SOMAXCONN) != 0)
        throw failure(errno_text(errno));
    return listener;
}

std::string address_of(const Descriptor &listener) {
    sockaddr_storage storage{};
    auto *address = reinterpret_cast<sockaddr *>(&storage);
    socklen_t size = sizeof storage;
    std::array<char, NI_MAXHOST> host{}, port{};
    getsockname(listener.get(), address, &size);
    getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
    return storage.ss_family == AF_INET6 ? formatted("[{}]:{}", host.data(), port.data())
                                         : formatted("{}:{}", host.data(), port.data());
}

HttpAnswer answer_of(const HttpServer::Handler &handler, MHD_Connection *connection, const char *path,
                     std::string_view method) {
    if (method != "GET" && method != "HEAD") return {MHD_HTTP_METHOD_NOT_ALLOWED, "use GET\n"};
    HttpRequest request{path};
    if (const char *value = MHD(lookup_connection_value)(connection, MHD_HEADER_KIND, "Authorization"))
        request.authorization = value;
    try {
        return handler(request);
    } catch (const Error &error) {
        return {MHD_HTTP_SERVICE_UNAVAILABLE, formatted("{}\n{}\n", error.what(), error.remedy())};
    } catch (const std::exception &error) {
        return {MHD_HTTP_INTERNAL_SERVER_ERROR, formatted("{}\n", error.what())};
    }
}

MHD_Result on_request(void *handler, MHD_Connection *connection, const char *path, const char *method,
                      const char *, const char *, std::size_t *, void **) {
    HttpAnswer answer = answer_of(*static_cast<HttpServer::Handler *>(handler), connection, path, method);
    MHD_Response *response =
        MHD(create_response_from_buffer)(answer.text.size(), answer.text.data(), MHD_RESPMEM_MUST_COPY);
    if (response == nullptr) return MHD_NO;
    MHD(add_response_header)(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    if (answer.status == MHD_HTTP_UNAUTHORIZED)
        MHD(add_response_header)(response, "WWW-Authenticate", "Bearer");
    if (answer.status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD(add_response_header)(response, "Allow", "GET, HEAD");
    const MHD_Result outcome = MHD(queue_response)(connection, answer.status, response);
    MHD(destroy_response)(response);
    return outcome;
}

}  // namespace

HttpServer::HttpServer(const std::string &address, std::optional<TlsIdentity> tls, bool has_secrets,
                       Handler handler)
    : handler_(std::move(handler)), tls_(std::move(tls)) {
    constexpr unsigned most_connections = 512, idle_seconds = 10;
    constexpr std::size_t largest_request = 32 << 10;
    Descriptor listener = listen_on(address);
    address_ = address_of(listener);
    if (has_secrets && !tls_ && !address_.starts_with("127.") && !address_.starts_with("[::1]")) {
        throw Error(Fault::usage, "off loopback, the token and the jobs would be sent in the clear",
                    "add --tls-cert and --tls-key, or listen on loopback behind a TLS proxy");
    }
    std::vector<MHD_OptionItem> of_tls;
    if (tls_) {
        of_tls = {{MHD_OPTION_HTTPS_MEM_CERT, 0, tls_->certificate.data()},
                  {MHD_OPTION_HTTPS_MEM_KEY, 0, tls_->key.data()},
                  {MHD_OPTION_HTTPS_PRIORITIES, 0, const_cast<char *>("NORMAL:-VERS-TLS1.0:-VERS-TLS1.1")}};
    }
    of_tls.push_back({MHD_OPTION_END});
    daemon_ = MHD(start_daemon)(
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC | (tls_ ? MHD_USE_TLS : MHD_NO_FLAG), 0, nullptr, nullptr,
        on_request, &handler_, MHD_OPTION_LISTEN_SOCKET, listener.release(), MHD_OPTION_CONNECTION_LIMIT,
        most_connections, MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        largest_request, MHD_OPTION_ARRAY, of_tls.data(), MHD_OPTION_END);
    if (daemon_ != nullptr) return;
    throw Error(Fault::system, "the HTTP server did not start",
                !tls_ ? "check the limits on threads and open files"
                : MHD(is_feature_supported)(MHD_FEATURE_TLS) == MHD_YES
                    ? "check that both files are PEM, that the key is the certificate's, and that it has no "
                      "passphrase"
                    : "this libmicrohttpd has no TLS; listen on loopback behind a TLS proxy");
}

HttpServer::~HttpServer() {  // NOLINT(bugprone-exception-escape): the library has been loaded
    MHD(stop_daemon)(daemon_);
}

}  // namespace hwtally::cli
