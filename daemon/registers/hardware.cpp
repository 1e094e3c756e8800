#include "daemon/registers/hardware.hpp"

#include "common/text/format.hpp"

namespace hwtally::daemon {
namespace {

std::optional<Error> switched_off(const RegisterSettings &settings) {
    if (settings.is_enabled) return std::nullopt;
    return Error(
        Fault::denied, "register access is off in this daemon",
        "an admin can set registers.enabled = true in accessd.toml and restart it; see docs/registers.md");
}

Error needs_system_daemon(const char *cause) {
    return {Fault::denied, cause,
            formatted("set registers.enabled = true in /etc/hwtally/accessd.toml, and start one: 'sudo {}'",
                      installed_path("sbin/hwtally-accessd"))};
}

}  // namespace

// Nothing restarts a private daemon that was killed, and it knows of no other's leases. So it only reads.
Hardware::Hardware(DeviceFiles &files, const Node &node, const Configuration &of_daemon, Store &store)
    : configuration(of_daemon),
      obstacle_to_reading(!configuration.is_private ? switched_off(configuration.registers)
                          : geteuid() == 0          ? std::nullopt
                                                    : std::optional(needs_system_daemon(
                                                          "reading registers needs root or a system daemon"))),
      obstacle_to_changing(
          configuration.is_private
              ? needs_system_daemon(
                    "changing settings needs a system daemon, which can restore them after a crash")
              : switched_off(configuration.registers)),
      access(files, node),
      undo_log(store, node.roots()) {}

}  // namespace hwtally::daemon
