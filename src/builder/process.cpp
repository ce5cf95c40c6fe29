#include "builder/process.hpp"

#include "core/fail.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <map>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tesselt::builder {
namespace {

/// A forked process whose output goes to a file in memory, which unlike a pipe never fills up.
struct Child {
    pid_t pid;
    int output;

    static Child start(const std::function<void()>& body) {
        const int output = memfd_create("output", MFD_CLOEXEC);
        const pid_t pid = output < 0 ? -1 : fork();
        if (pid < 0) {
            fail(Status::invalid_value, "cannot start a process: {}", std::strerror(errno));
        }
        if (pid == 0) {
            dup2(output, STDOUT_FILENO);
            dup2(output, STDERR_FILENO);
            try {
                body();
            } catch (const std::exception& error) {
                dprintf(STDERR_FILENO, "%s\n", error.what());
                _exit(1);
            }
            _exit(0);
        }
        return {pid, output};
    }

    /// Call once, when it has ended.
    [[nodiscard]] std::string take_output() const {
        std::string text(static_cast<std::size_t>(lseek(output, 0, SEEK_END)), '\0');
        text.resize(static_cast<std::size_t>(std::max<ssize_t>(pread(output, text.data(), text.size(), 0), 0)));
        close(output);
        return text;
    }
};

void limit_time(int seconds) {
    const rlimit no_core{0, 0};
    const rlimit time{static_cast<rlim_t>(seconds), static_cast<rlim_t>(seconds) + 5};
    setrlimit(RLIMIT_CORE, &no_core);
    setrlimit(RLIMIT_CPU, &time);
}

std::string failure_of(int status, const std::string& output, int seconds) {
    if (!WIFSIGNALED(status)) {
        return WEXITSTATUS(status) == 0 ? "" : "it does not compile: " + output;
    }
    return WTERMSIG(status) == SIGXCPU
               ? "compiling it took over " + std::to_string(seconds) + " s"
               : "the compiler died: " + std::string(strsignal(WTERMSIG(status))) + "\n" + output;
}

} // namespace

std::string output_of(const std::vector<std::string>& command) {
    const Child child = Child::start([&] {
        std::vector<char*> words(command.size() + 1);
        for (std::size_t i = 0; i < command.size(); ++i) {
            words[i] = const_cast<char*>(command[i].c_str());
        }
        execv(words[0], words.data());
        fail(Status::invalid_value, "cannot run it: {}", std::strerror(errno));
    });
    int status = 0;
    waitpid(child.pid, &status, 0);
    std::string output = child.take_output();
    if (status != 0) {
        fail(Status::invalid_value, "{} failed:\n{}", command[0], output);
    }
    return output;
}

int usable_processors() {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

void run_forked(std::size_t count, Limits limits, const std::function<void(std::size_t)>& task,
                const std::function<bool(std::size_t, const std::string&)>& ended) {
    std::map<pid_t, std::pair<std::size_t, Child>> running;
    for (std::size_t next = 0; next < count || !running.empty();) {
        if (next < count && std::ssize(running) < limits.processes) {
            const Child child = Child::start([&] {
                limit_time(limits.seconds);
                task(next);
            });
            running.emplace(child.pid, std::pair(next++, child));
            continue;
        }
        int status = 0;
        const pid_t pid = wait(&status);
        if (pid < 0 && errno != EINTR) {
            fail(Status::invalid_value, "cannot wait for a compiler: {}", std::strerror(errno));
        }
        if (const auto node = running.extract(pid)) {
            const auto& [number, child] = node.mapped();
            if (!ended(number, failure_of(status, child.take_output(), limits.seconds))) {
                next = count;
            }
        }
    }
}

} // namespace tesselt::builder
