#pragma once

#include <string_view>

namespace tesselt::tools {

/// Notes what this thread is running, for whoever has to report a fault of the device or of the process.
void note_in_flight(std::string_view what) noexcept;

/// The last note, or "". A signal handler may call this.
const char* in_flight() noexcept;

/// From now on, a crash or a timeout's SIGTERM prints the last note to stderr before it takes its course.
void report_in_flight_on_signals();

} // namespace tesselt::tools
