#include "tools/peers/peer.hpp"

#include "core/backend.hpp"
#include "core/fail.hpp"

#include <algorithm>
#include <array>

namespace tesselt::tools {
namespace {

struct KnownPeer {
    std::string_view name;
    DeviceKind device;
    std::unique_ptr<Peer> (*make)(const Testbed&);
};

constexpr std::string_view default_mode = "default";

constexpr std::array known_peers{
    KnownPeer{"cublaslt", DeviceKind::cuda, make_cublaslt},
    KnownPeer{"onednn", DeviceKind::cpu, make_onednn},
    KnownPeer{"openblas", DeviceKind::cpu, make_openblas},
};

} // namespace

std::string peer_names() {
    std::string names(default_mode);
    for (const KnownPeer& peer : known_peers) {
        names.append(", ").append(peer.name);
    }
    return names;
}

std::unique_ptr<Peer> make_peer(std::string_view name, Testbed& testbed) {
    if (name == default_mode) {
        return make_default_mode(testbed);
    }
    const auto* peer = std::ranges::find(known_peers, name, &KnownPeer::name);
    if (peer == known_peers.end()) {
        fail(Status::invalid_value, "'{}' is not one of the peers: {}", name, peer_names());
    }
    if (peer->device != testbed.backend().info().kind) {
        fail(Status::invalid_value, "{} does not run on {}", name, testbed.backend().info().name);
    }
    return with_workarounds(peer->make(testbed), testbed);
}

} // namespace tesselt::tools
