#include "client/cli/measure/profile/mapped_rings.hpp"

#include <sys/mman.h>

#include <bit>
#include <cstring>

#include "common/os/files.hpp"
#include "common/os/unix_socket.hpp"
#include "common/text/text.hpp"
#include "proto/samples.h"

namespace hwtally::cli {
namespace {

std::size_t page_size() {
    return sysconf(_SC_PAGESIZE);
}

std::size_t size_for_each_of(std::size_t rings) {
    constexpr std::uint64_t largest = 2 << 20, unlimited = 1ULL << 40;
    rlimit own{};
    getrlimit(RLIMIT_MEMLOCK, &own);
    const std::uint64_t for_each_cpu =
        parse_unsigned(read_setting("/proc/sys/kernel/perf_event_mlock_kb")).value_or(0) << 10;
    const std::uint64_t share =
        (for_each_cpu * sysconf(_SC_NPROCESSORS_ONLN) + std::min(own.rlim_cur, unlimited)) / rings;
    return std::bit_floor(std::clamp<std::uint64_t>(share, 2 * page_size(), largest + page_size()) -
                          page_size());
}

}  // namespace

MappedRings::MappedRings(const MarkerAccess &access, const ProfileRequest &request) {
    const Descriptor socket = connect_unix(access.socket, SOCK_SEQPACKET);
    if (!socket) {
        throw Error(Fault::unavailable, "can't reach " + in_quotes(access.socket) + ": " + errno_text(errno),
                    "in a container, mount the folder of the daemon's sockets, and not just one of them");
    }
    const timeval patience{.tv_sec = 10};
    setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    for (std::uint32_t ring = 0; ring < request.cpus.size(); ++ring)
        take_ring(socket.get(), {SIDE_FORMAT, SIDE_TAKE_RING, access.token, 0, ring});

    const std::size_t smallest = std::max<std::size_t>(2UL * SAMPLE_STACK_BYTES, page_size());
    // Other profiles of the same user may have taken a part.
    for (std::size_t size = std::max(size_for_each_of(request.cpus_of_all_readers()), smallest); !map(size);
         size /= 2) {
        const int failure = errno;
        unmap();
        if (size > smallest) continue;
        throw Error(Fault::exhausted, "can't map the buffers for the samples: " + errno_text(failure),
                    "raise 'ulimit -l', end your other profiles, or sample fewer CPUs by pinning");
    }
    for (const std::span<char> mapping : mappings_)
        rings_.add(*reinterpret_cast<perf_event_mmap_page *>(mapping.data()), mapping.subspan(page_size()));
}

void MappedRings::take_ring(int socket, const side_request &request) {
    side_reply reply{};
    iovec data{&reply, sizeof reply};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
    msghdr message{
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    send(socket, &request, sizeof request, MSG_NOSIGNAL);
    if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) <= 0)
        throw Error(Fault::unavailable, "the daemon has not sent the buffers for the samples",
                    "measure again");
    if (reply.has_failed != 0) {
        throw Error(Fault::unavailable,
                    "the daemon refuses the profile: " +
                        std::string(reply.cause, strnlen(reply.cause, sizeof reply.cause)),
                    "'hwtally doctor' tells what works here");
    }
    const cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if (rights == nullptr || rights->cmsg_len != CMSG_LEN(sizeof(int)))
        throw Error(Fault::exhausted, "can't take a descriptor for each CPU", "raise 'ulimit -n'");
    int ring = -1;
    std::memcpy(&ring, CMSG_DATA(rights), sizeof ring);
    descriptors_.emplace_back(ring);
    samplers_.insert(
        samplers_.end(), reply.items.samplers,
        reply.items.samplers + std::min<std::size_t>(reply.count, std::size(reply.items.samplers)));
}

bool MappedRings::map(std::size_t data_size) {
    for (const Descriptor &ring : descriptors_) {
        void *start =
            mmap(nullptr, page_size() + data_size, PROT_READ | PROT_WRITE, MAP_SHARED, ring.get(), 0);
        if (start == MAP_FAILED) return false;
        mappings_.emplace_back(static_cast<char *>(start), page_size() + data_size);
    }
    return true;
}

void MappedRings::unmap() {
    for (const std::span<char> mapping : std::exchange(mappings_, {})) munmap(mapping.data(), mapping.size());
}

}  // namespace hwtally::cli
