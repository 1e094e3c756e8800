#include "daemon/rpc/frames.hpp"

#include <algorithm>

namespace hwtally::daemon {
namespace {

enum FrameType : std::uint8_t { data_frame = 0, headers_frame = 1, reset_frame = 3, continuation_frame = 9 };
constexpr std::uint8_t end_stream_flag = 1;

// Fitted to a flood that is held back, where each call wakes several threads with cold caches.
constexpr std::chrono::microseconds work_of_copy(40), work_of_frame(2), work_of_call(200),
    work_of_portion(500);
constexpr std::chrono::nanoseconds work_of_byte(4);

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
    all_->request_bytes -= continued_bytes_;
}

bool FrameWatch::end_call(std::uint32_t stream) {
    const auto call = request_bytes_.extract(stream);
    if (!call) return false;
    --all_->count;
    all_->request_bytes -= call.mapped();
    return true;
}

FrameWatch::Portion FrameWatch::take_from_client(std::string_view bytes) {
    const std::size_t offered = bytes.size();
    std::chrono::nanoseconds work = work_of_copy;
    while (work < work_of_portion) {
        const auto frame = client_.next(bytes);
        if (!frame) break;
        work += frame->type == headers_frame ? work_of_call : work_of_frame;
        if (frame->type == headers_frame && frame->stream > latest_stream_) {
            latest_stream_ = frame->stream;
            request_bytes_[frame->stream] = 0;
            ++all_->count;
        }
        if (frame->type == reset_frame && end_call(frame->stream)) work += work_of_lost_call;
        const auto call = request_bytes_.find(frame->stream);
        // gRPC parses headers even for a call that has ended, and no true client's need a second frame.
        if (frame->type == continuation_frame) {
            continued_bytes_ += frame->size;
            all_->request_bytes += frame->size;
        } else if (frame->type <= headers_frame && call != request_bytes_.end()) {
            call->second += frame->size;
            all_->request_bytes += frame->size;
        }
    }
    const std::size_t size = offered - bytes.size();
    return {size, work + work_of_byte * static_cast<std::int64_t>(size)};
}

std::chrono::nanoseconds FrameWatch::take_from_server(std::string_view bytes) {
    const auto work = work_of_copy + work_of_byte * std::ssize(bytes);
    while (const auto frame = server_.next(bytes)) {
        if (frame->type == reset_frame ||
            (frame->type <= headers_frame && (frame->flags & end_stream_flag) != 0))
            end_call(frame->stream);
    }
    return work;
}

}  // namespace hwtally::daemon
