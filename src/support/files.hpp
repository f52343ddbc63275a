#pragma once

#include "support/text_sink.hpp"

#include <cstdio>
#include <string>
#include <string_view>

// Writing to streams and files. A closed pipe causes an exception, never SIGPIPE.
namespace gputime::support {

/// Flushes the program's buffered output, then writes `text` to `stream` without buffering.
/// @throws std::system_error if the write fails.
void write_stream(std::FILE* stream, std::string_view text);

/// Replaces the file at `path` atomically. A symbolic link is followed; a FIFO or a device is
/// written directly.
/// @param generate_content Called once, to pass the file's content to the sink that it is given.
/// @throws std::system_error if the write fails, or whatever `generate_content` throws.
void write_file(const std::string& path,
                const std::function<void(const text_sink&)>& generate_content);

/// Writes the file at `path` in place, without waiting for the disk.
/// @param generate_content As for `write_file`.
/// @throws std::system_error if the write fails, or whatever `generate_content` throws.
void write_scratch_file(const std::string& path,
                        const std::function<void(const text_sink&)>& generate_content);

/// @return Whether `stream` is a terminal and neither `NO_COLOR` nor `TERM=dumb` disables color.
bool should_use_color(std::FILE* stream);

}  // namespace gputime::support
