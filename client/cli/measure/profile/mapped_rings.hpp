// A profile's rings, taken from the daemon's side socket and mapped.
#pragma once

#include "client/cli/measure/counting/meter.hpp"
#include "client/cli/measure/profile/ring.hpp"
#include "proto/side_socket.h"

namespace hwtally::cli {

class MappedRings {
  public:
    // They get an even share of the memory that the kernel lets this user lock.
    MappedRings(const MarkerAccess &access, const ProfileRequest &request);
    MappedRings(const MappedRings &) = delete;
    ~MappedRings() { unmap(); }

    Rings &rings() { return rings_; }
    // Each is readable when its ring is half full.
    const std::vector<Descriptor> &descriptors() const { return descriptors_; }
    const std::vector<side_sampler> &samplers() const { return samplers_; }

  private:
    void take_ring(int socket, const side_request &request);
    bool map(std::size_t data_size);
    void unmap();

    std::vector<Descriptor> descriptors_;
    std::vector<side_sampler> samplers_;
    std::vector<std::span<char>> mappings_;
    Rings rings_;
};

}  // namespace hwtally::cli
