// Other libraries, loaded at run time to be timed beside Tesselt.
#pragma once

#include "tools/case.hpp"
#include "tools/testbed.hpp"

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tesselt::tools {

class Peer {
public:
    Peer() = default;
    Peer(const Peer&) = delete;
    Peer& operator=(const Peer&) = delete;
    virtual ~Peer() = default;

    /// Such as "cuBLASLt 13.1.0".
    [[nodiscard]] virtual std::string title() const = 0;

    /// What a user of the library would run instead of a validated case, on operands of its own. It is the case itself
    /// unless the library needs other types, layouts or padding.
    [[nodiscard]] virtual Case stand_in(const Case& source) const { return source; }

    /// Up to `count` ways to run a case, the library's own choice first, or none if it refuses the case. The problem
    /// is validated. Later operands are aligned like these. The peer outlives what it returns.
    [[nodiscard]] virtual std::vector<Run> candidates(const Case& source, const Operands& operands, int count) = 0;
};

/// Throws if the name is unknown, the library is missing, or it does not run on the testbed's device.
std::unique_ptr<Peer> make_peer(std::string_view name, Testbed& testbed);

/// Separated by commas.
std::string peer_names();

/// Adds what users build round a library of plain products: a loop of calls for groups, a kernel after the product
/// for a gate, and 16-bit weights in place of quantised ones.
std::unique_ptr<Peer> with_workarounds(std::unique_ptr<Peer> library, Testbed& testbed);

/// Tesselt itself, without batch invariance.
std::unique_ptr<Peer> make_default_mode(const Testbed& testbed);
std::unique_ptr<Peer> make_cublaslt(const Testbed& testbed);
std::unique_ptr<Peer> make_onednn(const Testbed& testbed);
std::unique_ptr<Peer> make_openblas(const Testbed& testbed);

} // namespace tesselt::tools
