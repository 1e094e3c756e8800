#include "client/cli/measure/daemon/group_choice.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/render/terminal/messages.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "groups/group_file.hpp"
#include "groups/search_path.hpp"

namespace hwtally::cli {
namespace {

// A file that happens to be called SW must not hide the group. Events have slashes too: msr/tsc/.
bool names_a_file(const std::string &argument) {
    if (argument.starts_with('/') || argument.starts_with("./") || argument.starts_with("../") ||
        lowercase(argument).ends_with(".txt")) {
        return true;
    }
    struct stat file {};
    return argument.find_first_of("./") != std::string::npos && stat(argument.c_str(), &file) == 0 &&
           !S_ISDIR(file.st_mode);
}

}  // namespace

std::optional<std::string> find_group_file(const std::string &argument) {
    return names_a_file(argument) ? argument : SearchPath::of_user().find(argument);
}

GroupChoice GroupChoice::of(const std::string &argument) {
    const auto path = find_group_file(argument);
    if (const std::string here = "./" + argument + ".txt"; !path && access(here.c_str(), R_OK) == 0)
        print_warning(formatted("{} does not mean the file {}; for that, give its path", in_quotes(argument),
                                in_quotes(here)));
    if (!path) return {argument, std::nullopt};
    std::string text = read_group_file(*path);
    parse_group_file(*path, text);
    return {valid_utf8(*path), std::move(text)};  // to the daemon it is only a label, and must be UTF-8
}

void GroupChoice::add_to(hwtally_request *request) const {
    check(text ? hwtally_request_add_group_file(request, name.c_str(), text->c_str())
               : hwtally_request_add_group(request, name.c_str()));
}

Answer<hwtally_group> GroupChoice::resolve(DaemonLink &link) const {
    return text ? link.ask<hwtally_group>(hwtally_get_group_file, name.c_str(), text->c_str())
                : link.ask<hwtally_group>(hwtally_get_group, name.c_str());
}

}  // namespace hwtally::cli
