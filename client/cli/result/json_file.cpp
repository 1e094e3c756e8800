#include "client/cli/result/json_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <istream>

#include "common/error.hpp"
#include "common/os/descriptor.hpp"
#include "common/os/input_file.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "common/text/text_file.hpp"

namespace hwtally::cli {
namespace {

constexpr std::uint64_t largest_file = std::uint64_t{16} << 30, longest_token = 4 << 20;
constexpr std::size_t deepest_nesting = 32, most_members = 10'000;
// Of what is kept in memory. A key or a text counts once more for each so many bytes.
constexpr std::size_t most_kept_values = 1 << 25, text_per_value = 64;

Error bad_json(const std::string &cause, Fault fault = Fault::invalid) {
    return {fault, cause, "give a file as hwtally wrote it with -o FILE.json"};
}

// Gives the parser a file piece by piece, and knows where in it that is.
class JsonInput : public std::streambuf {
  public:
    explicit JsonInput(const std::string &path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY)) {
        struct stat status {};
        if (!file_ || fstat(file_.get(), &status) != 0) throw unreadable();
        check_size(status.st_size);
        read_piece();
    }

    std::string_view piece() const { return piece_; }
    std::uint64_t position() const { return piece_start_ + (gptr() - eback()); }
    std::uint64_t line() const {
        return earlier_lines_ + std::count(eback(), std::max(eback(), gptr() - 1), '\n') + 1;
    }
    // The parser holds all that it has read since the last key, text or number, so this bounds its memory.
    void check_token(bool has_ended) {
        if (position() - token_start_ > longest_token)
            throw bad_json("it has a text or a gap of over " + exact_size(longest_token));
        if (has_ended) token_start_ = position();
    }

  protected:
    int_type underflow() override {
        check_token(false);
        if (piece_.size() < piece_size) return traits_type::eof();
        piece_start_ += piece_.size();
        earlier_lines_ += std::ranges::count(piece_, '\n');
        read_piece();
        return piece_.empty() ? traits_type::eof() : traits_type::to_int_type(piece_.front());
    }

  private:
    static constexpr std::size_t piece_size = 256 << 10;

    static Error unreadable() { return bad_json("can't read it: " + errno_text(errno), Fault::not_found); }
    static void check_size(std::uint64_t bytes) {
        if (bytes <= largest_file) return;
        throw Error(Fault::exhausted, "it is larger than " + exact_size(largest_file),
                    "measure with a longer -t, or write the page at once with -o FILE.html");
    }

    void read_piece() {
        piece_.resize(piece_size);
        std::size_t filled = 0;
        for (ssize_t size = -1; size != 0 && filled < piece_size; filled += std::max<ssize_t>(size, 0)) {
            size = read(file_.get(), &piece_[filled], piece_size - filled);
            if (size < 0 && errno != EINTR) throw unreadable();
        }
        piece_.resize(filled);
        check_size(piece_start_ + filled);
        setg(piece_.data(), piece_.data(), piece_.data() + filled);
    }

    Descriptor file_;
    std::string piece_;
    std::uint64_t piece_start_ = 0, earlier_lines_ = 0, token_start_ = 0;
};

// Builds a document from the parser's events. The library's own filter takes quadratic time on long lists.
class DocumentBuilder {
  public:
    explicit DocumentBuilder(JsonFilter filter = {}, JsonInput *input = nullptr)
        : filter_(std::move(filter)), input_(input) {}

    bool null() { return add(nullptr); }
    bool boolean(bool value) { return add(value); }
    bool number_integer(std::int64_t value) { return end_token() && add(value); }
    bool number_unsigned(std::uint64_t value) { return end_token() && add(value); }
    bool number_float(double value, const std::string & /*text*/) { return end_token() && add(value); }
    bool string(std::string &value) { return end_token() && add(std::move(value)); }
    static bool binary(Document::binary_t & /*value*/) { return false; }
    bool start_object(std::size_t /*size*/) { return open(Document::value_t::object); }
    bool start_array(std::size_t /*size*/) { return open(Document::value_t::array); }
    bool end_object() { return close(); }
    bool end_array() { return close(); }
    bool key(const std::string &name) {
        key_ = name;
        return end_token();
    }
    bool parse_error(std::size_t position, const std::string &token, const Document::exception & /*error*/) {
        failed_at = position;
        last_read = token;
        return false;
    }

    Document result;
    std::size_t failed_at = 0;
    std::string last_read;

  private:
    bool end_token() {
        if (input_ != nullptr) input_->check_token(true);
        return true;
    }

    bool add(Document value) {
        if (skipped_depth_ == 0) place(std::move(value));
        return true;
    }

    Document &place(Document value) {
        const std::size_t text =
            key_.size() + (value.is_string() ? value.get_ref<std::string &>().size() : 0);
        if ((kept_values_ += 1 + text / text_per_value) > most_kept_values) {
            throw Error(Fault::exhausted, formatted("it has over {} values to keep", most_kept_values),
                        "measure with a longer -t, or with fewer regions or threads");
        }
        if (open_.empty()) return result = std::move(value);
        Document &parent = *open_.back().value;
        if (parent.is_array()) return parent.emplace_back(std::move(value));
        if (parent.size() == most_members)
            throw bad_json(formatted("an object has over {} fields", most_members));
        if (parent.contains(key_)) throw bad_json("an object has the field " + in_quotes(key_) + " twice");
        return append_member(parent, key_, std::move(value));
    }

    bool open(Document::value_t type) {
        if (open_.size() + skipped_depth_ == deepest_nesting)
            throw bad_json(formatted("it is nested over {} deep", deepest_nesting));
        if (skipped_depth_ > 0 || (filter_.skips && filter_.skips(open_, key_))) {
            ++skipped_depth_;
        } else {
            kept_before_.push_back(kept_values_);
            open_.push_back({&place(type), key_});
        }
        key_.clear();
        return true;
    }

    bool close() {
        key_.clear();
        if (skipped_depth_ > 0) {
            --skipped_depth_;
            return true;
        }
        Document *list = open_.size() > 1 ? open_[open_.size() - 2].value : nullptr;
        if (list != nullptr && list->is_array() && filter_.takes && filter_.takes(open_)) {
            list->erase(list->size() - 1);
            kept_values_ = kept_before_.back();
        }
        open_.pop_back();
        kept_before_.pop_back();
        return true;
    }

    JsonFilter filter_;
    JsonInput *input_;
    std::vector<OpenValue> open_;
    std::vector<std::size_t> kept_before_;  // each of those
    std::size_t kept_values_ = 0, skipped_depth_ = 0;
    std::string key_;
};

// What else people are likely to have named, by how the file begins.
void refuse_other_formats(std::string_view start) {
    if (start.starts_with("\x1f\x8b"))
        throw Error(Fault::invalid, "it is compressed",
                    "unpack it, as in 'zcat FILE | hwtally report - -o page.html'");
    if (start.find('\0') != std::string_view::npos) throw not_utf8();
    if (start.starts_with("\xef\xbb\xbf")) start.remove_prefix(3);
    start = trimmed(start);
    if (start.empty() || start.starts_with('{')) return;
    if (start.starts_with('[') || !contains(start, "\"schema\": 1"))
        throw bad_json("it is not a result in JSON");
    throw Error(Fault::invalid, "there is other text before the result",
                "remove it; -o FILE.json keeps a result apart from the program's output");
}

Error syntax_error(const DocumentBuilder &builder) {
    constexpr std::size_t shown = 40;
    const std::string &text = builder.last_read;
    if (text.starts_with('"') && valid_utf8(text) != text) return not_utf8();
    return bad_json("it is not valid JSON, at " +
                    in_quotes(text.substr(text.size() - std::min(text.size(), shown))));
}

}  // namespace

Document parse_json_file(const std::string &path, const JsonFilter &filter) {
    std::string place = path == "-" ? "standard input" : printable(path);
    try {
        JsonInput input(path == "-" ? "/dev/stdin" : path);
        refuse_other_formats(input.piece());
        DocumentBuilder builder(filter, &input);
        std::istream stream(&input);
        if (Document::sax_parse(stream, &builder)) return std::move(builder.result);
        const bool has_ended = builder.failed_at > input.position();
        if (has_ended && builder.result.is_null())
            throw Error(Fault::invalid, "it is empty", "see whether the run that wrote it failed");
        place += formatted(":{}", input.line());
        if (has_ended)
            throw Error(Fault::invalid, "it is cut short", "copy it again, or see if the disk was full");
        throw syntax_error(builder);
    } catch (const Error &error) {
        throw error.at(place);
    }
}

Document parse_document(std::string_view text) {
    DocumentBuilder builder;
    if (!Document::sax_parse(text, &builder)) throw syntax_error(builder);
    return std::move(builder.result);
}

}  // namespace hwtally::cli
