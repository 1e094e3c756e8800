// Where a report goes and in which format.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "client/cli/render/output/output_file.hpp"
#include "common/error.hpp"

namespace hwtally::cli {

enum class Format { text, json, csv, xml, html, svg, folded };

struct Destination {
    Format format = Format::text;
    std::optional<std::string> file;
};

bool is_standard_stream(std::string_view name);

// A bad name is known at once, before the work. A report that its file can't take goes to standard error.
class Output {
  public:
    // standard_stream takes the report if no file was named. SVG and folded stacks are only for a command
    // that names them as its own format.
    Output(const Destination &destination, int standard_stream, Format own_format = Format::text);
    Output(const Output &) = delete;

    Format format() const { return format_; }
    bool is_file() const { return file_ || device_; }
    bool is_standard_error() const { return stream_ == STDERR_FILENO; }
    // For a report that is no measurement, and can be made again.
    void never_divert() { may_divert_ = false; }
    bool is_diverted() const { return failure_.has_value(); }

    // Buffered. In text, control characters are escaped. These two throw only if the bytes are lost.
    void write(std::string_view text);
    // For a report that grows while people watch it.
    void flush_part();
    // At the report's end. Throws too if it was diverted.
    void flush();

  private:
    void open_destination(const std::string &name);
    void drain(bool publishes);

    Format format_;
    int stream_;
    std::string name_;
    std::optional<OutputFile> file_;
    Descriptor device_;  // or a pipe
    bool may_divert_ = true;
    std::optional<Error> failure_;
    std::string buffer_;
};

}  // namespace hwtally::cli
