#include "client/cli/measure/placement/skip_mask.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

constexpr std::string_view mask_digits = "0123456789abcdef";

}  // namespace

SkipMask::SkipMask(std::string_view text) : digits_(lowercase(trimmed(text))) {
    if (digits_.starts_with("0x")) digits_.erase(0, 2);
    if (digits_.empty() || digits_.find_first_not_of(mask_digits) != std::string::npos) {
        throw Error(Fault::usage, "the skip mask " + in_quotes(text) + " is not a hexadecimal number",
                    "write 0x5 to skip the first and the third thread that the program creates");
    }
    trim();
}

void SkipMask::set(std::size_t bit, bool value) {
    if (bit / 4 >= digits_.size()) digits_.insert(0, bit / 4 + 1 - digits_.size(), '0');
    char &digit = digits_[digits_.size() - 1 - bit / 4];
    const std::size_t flag = std::size_t{1} << bit % 4;
    digit = mask_digits[value ? mask_digits.find(digit) | flag : mask_digits.find(digit) & ~flag];
    trim();
}

void SkipMask::trim() {
    digits_.erase(0, std::min(digits_.find_first_not_of('0'), digits_.size() - 1));
}

}  // namespace hwtally::cli
