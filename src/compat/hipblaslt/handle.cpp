#include "compat/hipblaslt/objects.hpp"

#include <cstdlib>
#include <cstring>
#include <new>
#include <string_view>

using namespace tesselt::lt;

namespace {

std::string_view variable(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

hipblasComputeType_t tf32_override() {
    constexpr const char* name = "HIPBLASLT_OVERRIDE_COMPUTE_TYPE_XF32";
    const std::string_view value = variable(name);
    if (value.empty() || value == "-1" || value == "1") {
        return HIPBLAS_COMPUTE_32F_FAST_TF32;
    }
    if (value != "0" && value != "2") {
        refuse(invalid, {name, " is \"", std::getenv(name), "\", but must be -1, 0, 1 or 2"});
    }
    return value == "0" ? HIPBLAS_COMPUTE_32F : HIPBLAS_COMPUTE_32F_FAST_16BF;
}

} // namespace

hipblasStatus_t hipblasLtCreate(hipblasLtHandle_t* handle) {
    return guarded(__func__, {"handle", handle}, [&] {
        required(handle, "handle");
        *handle = new Handle{.tf32_becomes = tf32_override()};
    });
}

hipblasStatus_t hipblasLtDestroy(hipblasLtHandle_t handle) {
    return guarded(__func__, {"handle", handle}, [&] { delete &object<Handle>(handle, "handle", invalid); });
}

hipblasStatus_t hipblasLtGetVersion(hipblasLtHandle_t handle, int* version) {
    return guarded(__func__, {"handle", handle}, [&] {
        required(handle, "handle", uninitialized);
        *required(version, "version") =
            HIPBLASLT_VERSION_MAJOR * 100000 + HIPBLASLT_VERSION_MINOR * 100 + HIPBLASLT_VERSION_PATCH;
    });
}

hipblasStatus_t hipblasLtGetGitRevision(hipblasLtHandle_t handle, char* rev) {
    return guarded(__func__, {"handle", handle}, [&] {
        constexpr char revision[] = "tesselt-" TESSELT_VERSION;
        static_assert(sizeof revision <= 32);
        required(handle, "handle", uninitialized);
        std::memcpy(required(rev, "rev"), revision, sizeof revision);
    });
}

hipblasStatus_t hipblasLtGetArchName(char** archName) {
    return guarded(__func__, {"archName", archName}, [&] {
        required(archName, "archName");
        *archName = strdup(tesselt::Device().info().arch.c_str());
        if (*archName == nullptr) {
            throw std::bad_alloc();
        }
    });
}

hipblasStatus_t hipblasLtSetSmCountTarget(hipblasLtHandle_t handle, int32_t smCountTarget) {
    return guarded(__func__, {"handle", handle, "smCountTarget", smCountTarget}, [&] {
        auto& self = object<Handle>(handle, "handle");
        if (smCountTarget < 0) {
            refuse(invalid, {"smCountTarget is ", smCountTarget, ", but must not be negative"});
        }
        self.sm_count_target = smCountTarget;
    });
}

hipblasStatus_t hipblasLtGetSmCountTarget(hipblasLtHandle_t handle, int32_t* smCountTarget) {
    return guarded(__func__, {"handle", handle}, [&] {
        const auto& self = object<Handle>(handle, "handle");
        *required(smCountTarget, "smCountTarget") = self.sm_count_target;
    });
}

hipblasStatus_t hipblasLtSetUniformSummationOrder(hipblasLtHandle_t handle, int32_t uniform) {
    return guarded(__func__, {"handle", handle, "uniform", uniform}, [&] {
        auto& self = object<Handle>(handle, "handle");
        if (uniform != 0 && uniform != 1) {
            refuse(invalid, {"uniform is ", uniform, ", but must be 0 or 1"});
        }
        self.uniform_summation = uniform != 0;
    });
}

hipblasStatus_t hipblasLtGetUniformSummationOrder(hipblasLtHandle_t handle, int32_t* uniform) {
    return guarded(__func__, {"handle", handle}, [&] {
        const auto& self = object<Handle>(handle, "handle");
        *required(uniform, "uniform") = self.uniform_summation ? 1 : 0;
    });
}

hipblasStatus_t hipblasLtCheckNumericsDrain(hipblasLtHandle_t handle, uint32_t* firstNanCall) {
    return guarded(__func__, {"handle", handle}, [&] {
        required(handle, "handle", uninitialized);
        const std::string_view scan = variable("HIPBLASLT_CHECK_NUMERICS");
        if (!scan.empty() && scan != "0") {
            refuse(unsupported, {"HIPBLASLT_CHECK_NUMERICS is set, but results are not scanned for NaN"});
        }
        if (firstNanCall != nullptr) {
            *firstNanCall = 0;
        }
    });
}
