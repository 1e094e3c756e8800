#include "client/cli/render/output/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "common/error.hpp"
#include "common/os/overwrite_guard.hpp"
#include "common/os/write_all.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// The inherited descriptor that writes to this file, as after "-o /dev/fd/3 3>>log" or "-o log >log".
std::optional<int> stream_to(const std::string &name, const struct stat &file) {
    const auto number =
        contains(name, "/fd/") ? parse_unsigned(name.substr(name.rfind('/') + 1)) : std::nullopt;
    for (const int stream : {static_cast<int>(number.value_or(STDOUT_FILENO)), STDERR_FILENO}) {
        struct stat opened {};
        if (fstat(stream, &opened) == 0 && opened.st_dev == file.st_dev && opened.st_ino == file.st_ino &&
            (fcntl(stream, F_GETFL) & O_ACCMODE) != O_RDONLY)
            return stream;
    }
    return std::nullopt;
}

}  // namespace

bool is_standard_stream(std::string_view name) {
    return name == "-" || name == "/dev/stdout" || name == "/dev/stderr";
}

Output::Output(const Destination &destination, int standard_stream, Format own_format)
    : format_(destination.format),
      stream_(standard_stream),
      name_(standard_stream == STDERR_FILENO ? "standard error" : "standard output") {
    if ((format_ == Format::svg || format_ == Format::folded) && format_ != own_format) {
        throw Error(Fault::usage,
                    format_ == Format::svg
                        ? "this command has no drawing to write as SVG"
                        : "only 'hwtally profile' and 'mpirun --profile' have stacks to fold",
                    "name a .txt, .json, .csv, .xml or .html file");
    }
    if (destination.file) open_destination(*destination.file);
}

// Opened anew, a stream that is a file would lose what it holds.
void Output::open_destination(const std::string &name) {
    if (is_standard_stream(name)) {
        stream_ = name == "/dev/stderr" ? STDERR_FILENO : STDOUT_FILENO;
        name_ = name;
        return;
    }
    name_ = name;
    struct stat named {};
    const bool exists = stat(name_.c_str(), &named) == 0;
    if (exists && !S_ISREG(named.st_mode)) {
        device_.reset(open(name_.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
        if (!device_) {
            throw Error(Fault::system,
                        formatted("can't write to {}: {}", in_quotes(name_), errno_text(errno)),
                        "give -o a file in a folder that exists and that you may write to");
        }
        stream_ = device_.get();
        return;
    }
    note_input("/dev/stdin");
    if (const auto stream = exists ? stream_to(name_, named) : std::nullopt) {
        note_output(name_);
        stream_ = *stream;
        return;
    }
    file_.emplace(name_);
    stream_ = -1;
}

void Output::write(std::string_view text) {
    buffer_ += format_ == Format::text ? printable(text, "\t\n") : text;
    if (buffer_.size() >= 1 << 16) drain(false);
}

void Output::drain(bool publishes) {
    const auto stream_failure = [this] {
        return Error(Fault::system, formatted("can't write the report to {}: {}", name_, errno_text(errno)),
                     "make room there, or name another file with -o");
    };
    std::string pending = std::exchange(buffer_, {});
    try {
        if (!file_ || failure_) {
            if (!write_all(stream_, pending)) throw stream_failure();
            return;
        }
        file_->append(pending);
        pending.clear();
        if (publishes) file_->publish();
    } catch (const Error &error) {
        if (!is_file() || !may_divert_ || failure_) throw;
        failure_ =
            Error(error.fault(), formatted("{}; it went to standard error", error.what()), error.remedy());
        stream_ = STDERR_FILENO;
        if (file_) file_->rescue_to(stream_);
        write_all(stream_, pending);
    }
}

void Output::flush_part() {
    drain(true);
}

void Output::flush() {
    drain(true);
    if (failure_) throw Error(*failure_);
}

}  // namespace hwtally::cli
