// gRPC holds a buffer or a thread for each call that has begun, and knows no users. So the relay follows
// HTTP/2's frame headers (RFC 9113, section 4.1), which tell where calls begin and end.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

namespace hwtally::daemon {

// Of one user, over all connections.
struct CallsInProgress {
    std::uint64_t count = 0;
    std::uint64_t request_bytes = 0;
};

// Keeps one connection's part of that up to date. Any bytes are safe to pass; gRPC judges them.
class FrameWatch {
  public:
    // What a client has sent.
    struct Traffic {
        std::uint64_t begun_calls = 0;
        std::uint64_t cancelled_calls = 0;
        std::uint64_t frames = 0;
    };

    explicit FrameWatch(CallsInProgress &calls) : all_(calls) {}
    FrameWatch(const FrameWatch &) = delete;
    ~FrameWatch();

    const CallsInProgress &calls_of_user() const { return all_; }
    // On this connection.
    std::uint64_t calls() const { return request_bytes_.size(); }
    // How many bytes the client's present frame still lacks.
    std::size_t rest_of_frame() const { return client_.to_skip; }
    Traffic take_from_client(std::string_view bytes);
    void take_from_server(std::string_view bytes);

  private:
    struct Frame {
        std::uint32_t size;
        std::uint8_t type;
        std::uint8_t flags;
        std::uint32_t stream;
    };
    struct Reader {
        std::size_t to_skip = 0;
        std::array<std::uint8_t, 9> header{};
        std::size_t header_size = 0;

        // Removes bytes up to the end of the next header; all, if that is not whole.
        std::optional<Frame> next(std::string_view &bytes);
    };

    // False if it has ended before.
    bool end_call(std::uint32_t stream);

    static constexpr std::size_t client_preface_size = 24;

    CallsInProgress &all_;
    Reader client_{client_preface_size};
    Reader server_;
    std::map<std::uint32_t, std::uint64_t> request_bytes_;  // by stream
    std::uint32_t latest_stream_ = 0;
    std::uint64_t continued_bytes_ = 0;
};

}  // namespace hwtally::daemon
