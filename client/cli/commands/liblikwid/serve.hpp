#pragma once

namespace hwtally::cli::liblikwid {

// The helper process of liblikwid: answers it on standard input, a socket, until its program has ended.
int serve();

}  // namespace hwtally::cli::liblikwid
