#pragma once

#include "client/cli/commands/liblikwid/requests.hpp"

namespace hwtally::cli::liblikwid {

// As likwid-perfctr's -g, but a group path that the program has set comes first.
GroupChoice choose_group(const Connection &daemon, const std::string &name, const std::string &group_path);
// What describe_group() replies.
void add_description(const CountedGroup &counted, Message &reply);

}  // namespace hwtally::cli::liblikwid
