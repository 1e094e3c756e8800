// Whom a uid's use of the daemon is charged to. A user with subordinate uids can act as 65,536 others.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace hwtally::daemon {

struct Caller;

std::optional<std::string> user_name(uid_t uid);
// The name may be a number.
std::optional<uid_t> uid_named(const std::string &name);

// Root and the daemon's own user, who could stop the daemon anyway.
bool is_unthrottled(uid_t uid);

// The owner of a subordinate uid; any other uid itself. Thread-safe, like the next.
uid_t account_of(uid_t uid);

// Learns the owner from the caller's user namespace, for ranges that /etc/subuid does not have.
void learn_account(const Caller &caller);

}  // namespace hwtally::daemon
