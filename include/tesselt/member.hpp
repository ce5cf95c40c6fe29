// One of the independent problems of `Batching::members`. Device code shares this file, so it includes nothing.
#pragma once

namespace tesselt {

#pragma pack(push, 4)

/// A member has its own sizes and memory. Its types, transposes, orders and epilogue are the `Problem`'s, and the
/// pointers that those do not call for are not read. A member with no elements is skipped.
///
/// The layout is that of hipBLASLt's `UserArguments`.
struct Member {
    /// In elements.
    struct Steps {
        unsigned ld;
        unsigned stride;
    };

    unsigned m;
    unsigned n;
    unsigned batch;
    unsigned k;
    void* d;
    const void* c;
    const void* a;
    const void* b;
    Steps d_steps;
    Steps c_steps;
    Steps a_steps;
    Steps b_steps;
    unsigned char alpha[16]; ///< Begins with a value of the problem's `scale_type`.
    unsigned char beta[16];
    const void* scale_a; ///< A scalar scale that is null counts as 1.
    const void* scale_b;
    const void* scale_c;
    const void* scale_d;
    const void* alpha_vector;
    const void* bias;
    int unused[2];
    void* aux;
    Steps aux_steps;
    float clamp_low;
    float clamp_high;
    int also_unused;
};

#pragma pack(pop)

static_assert(sizeof(Member) == 196);

} // namespace tesselt
