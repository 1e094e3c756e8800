#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

struct MHD_Daemon;

namespace hwtally::cli {

struct HttpRequest {
    std::string_view path;
    std::optional<std::string_view> authorization;
};

struct HttpAnswer {
    unsigned status;
    std::string text;
};

// Both as PEM.
struct TlsIdentity {
    std::string certificate, key;
};

// Answers GET and HEAD with plain text, one at a time on a thread of its own, for as long as it exists.
class HttpServer {
  public:
    using Handler = std::function<HttpAnswer(const HttpRequest &)>;

    // address is PORT, which is on loopback, or HOST:PORT. With port 0, one is picked.
    // With has_secrets, it serves other hosts only by TLS.
    HttpServer(const std::string &address, std::optional<TlsIdentity> tls, bool has_secrets, Handler handler);
    HttpServer(const HttpServer &) = delete;
    ~HttpServer();

    // As HOST:PORT.
    const std::string &address() const { return address_; }

  private:
    Handler handler_;
    std::optional<TlsIdentity> tls_;
    std::string address_;
    MHD_Daemon *daemon_;
};

}  // namespace hwtally::cli
