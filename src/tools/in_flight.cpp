#include "tools/in_flight.hpp"

#include <unistd.h>

#include <array>
#include <csignal>

namespace tesselt::tools {
namespace {

thread_local std::array<char, 2048> note{};
std::array<struct sigaction, NSIG> earlier_actions{};

void report(int signal) {
    for (const std::string_view text : {"\nstopped while running ", in_flight(), "\n"}) {
        if (note.front() == '\0' || write(STDERR_FILENO, text.data(), text.size()) < 0) {
            break;
        }
    }
    sigaction(signal, &earlier_actions[signal], nullptr);
    raise(signal);
}

} // namespace

void note_in_flight(std::string_view what) noexcept { note[what.copy(note.data(), note.size() - 1)] = '\0'; }

const char* in_flight() noexcept { return note.data(); }

void report_in_flight_on_signals() {
    struct sigaction action{};
    action.sa_handler = report;
    for (const int signal : {SIGTERM, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) {
        sigaction(signal, &action, &earlier_actions[signal]);
    }
}

} // namespace tesselt::tools
