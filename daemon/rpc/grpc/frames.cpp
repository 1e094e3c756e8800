#include "daemon/rpc/grpc/frames.hpp"

#include <algorithm>

namespace hwtally::daemon {
namespace {

enum FrameType : std::uint8_t { data_frame = 0, headers_frame = 1, reset_frame = 3, continuation_frame = 9 };
constexpr std::uint8_t end_stream_flag = 1;

}  // namespace

std::optional<FrameWatch::Frame> FrameWatch::Reader::next(std::string_view &bytes) {
    const std::size_t skipped = std::min(to_skip, bytes.size());
    to_skip -= skipped;
    bytes.remove_prefix(skipped);
    for (; header_size < header.size(); bytes.remove_prefix(1)) {
        if (bytes.empty()) return std::nullopt;
        header.at(header_size++) = bytes.front();
    }
    const auto number = [this](std::size_t from, std::size_t to) {
        std::uint32_t value = 0;
        for (; from < to; ++from) value = value << 8 | header.at(from);
        return value;
    };
    header_size = 0;
    to_skip = number(0, 3);
    return Frame{number(0, 3), header[3], header[4], number(5, 9) & 0x7fffffff};
}

FrameWatch::~FrameWatch() {
    while (!request_bytes_.empty()) end_call(request_bytes_.begin()->first);
    all_.request_bytes -= continued_bytes_;
}

bool FrameWatch::end_call(std::uint32_t stream) {
    const auto call = request_bytes_.extract(stream);
    if (!call) return false;
    --all_.count;
    all_.request_bytes -= call.mapped();
    return true;
}

FrameWatch::Traffic FrameWatch::take_from_client(std::string_view bytes) {
    Traffic traffic;
    while (const auto frame = client_.next(bytes)) {
        ++traffic.frames;
        if (frame->type == headers_frame) ++traffic.begun_calls;
        if (frame->type == headers_frame && frame->stream > latest_stream_) {
            latest_stream_ = frame->stream;
            request_bytes_[frame->stream] = 0;
            ++all_.count;
        }
        if (frame->type == reset_frame && end_call(frame->stream)) ++traffic.cancelled_calls;
        const auto call = request_bytes_.find(frame->stream);
        // gRPC parses headers even for a call that has ended, and no true client's need a second frame.
        if (frame->type == continuation_frame) {
            continued_bytes_ += frame->size;
            all_.request_bytes += frame->size;
        } else if (frame->type <= headers_frame && call != request_bytes_.end()) {
            call->second += frame->size;
            all_.request_bytes += frame->size;
        }
    }
    return traffic;
}

void FrameWatch::take_from_server(std::string_view bytes) {
    while (const auto frame = server_.next(bytes)) {
        if (frame->type == reset_frame ||
            (frame->type <= headers_frame && (frame->flags & end_stream_flag) != 0))
            end_call(frame->stream);
    }
}

}  // namespace hwtally::daemon
