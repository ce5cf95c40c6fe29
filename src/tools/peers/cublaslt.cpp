#include "compat/cublas/abi.hpp"
#include "core/fail.hpp"
#include "core/validate.hpp"
#include "gpu/shared_library.hpp"
#include "tools/case_memory.hpp"
#include "tools/peers/peer.hpp"

#include <array>
#include <utility>

namespace tesselt::tools {
namespace {

using namespace cublas;

// What the preload library has no use for.
constexpr auto aux_attribute = MatmulAttribute{11};
constexpr auto aux_ld_attribute = MatmulAttribute{12};
constexpr auto aux_stride_attribute = MatmulAttribute{13};
constexpr auto aux_type_attribute = MatmulAttribute{22};
constexpr auto aux_scale_attribute = MatmulAttribute{23};
constexpr auto alpha_vector_mode = PointerMode{4};
constexpr auto row_blocks_mode = ScaleMode{4};
constexpr auto square_blocks_mode = ScaleMode{5};

struct Api {
    gpu::SharedLibrary library{{"libcublasLt.so.13", "/usr/local/cuda/lib64/libcublasLt.so.13", "libcublasLt.so.12"}};

    template <class... Arguments> Result call(const char* name, Arguments... arguments) const {
        return library.function<Result(Arguments...)>(name)(arguments...);
    }
};

/// Thrown, and caught here, when cuBLASLt cannot express a case or rejects it.
struct Refusal {};

void expect(bool condition) {
    if (!condition) {
        throw Refusal{};
    }
}

DataType data_type(Type type) {
    switch (type) {
    case Type::f64: return DataType::f64;
    case Type::f32: return DataType::f32;
    case Type::f16: return DataType::f16;
    case Type::bf16: return DataType::bf16;
    case Type::e4m3: return DataType::e4m3;
    case Type::e5m2: return DataType::e5m2;
    case Type::i8: return DataType::i8;
    case Type::i32: return DataType::i32;
    case Type::c32: return DataType{4};
    case Type::c64: return DataType{5};
    default: throw Refusal{};
    }
}

Compute compute_type(const Problem& problem) {
    if (problem.round_a != problem.a.type || problem.round_b != problem.b.type) {
        expect(problem.round_a == problem.round_b && bytes_of(problem.round_a) == 2);
        return problem.round_a == Type::f16 ? Compute::f32_fast_f16 : Compute::f32_fast_bf16;
    }
    const Type sums = part_type(sum_type(problem));
    if (sums != Type::f32) {
        return sums == Type::f64 ? Compute::f64 : Compute::i32;
    }
    const Precision precision = problem.a.type == Type::f32 ? problem.precision : Precision::standard;
    return precision == Precision::tf32       ? Compute::f32_fast_tf32
           : precision == Precision::pedantic ? Compute::f32_pedantic
                                              : Compute::f32;
}

/// cublasLtEpilogue_t is a sum of these. ReLU's auxiliary matrix is a bit mask there, which is another job.
std::uint32_t epilogue_code(const Epilogue& epilogue) {
    enum : std::uint32_t {
        plain = 1,
        relu = 2,
        bias = 4,
        bgrad = 16,
        gelu = 32,
        dgelu = 64,
        aux = 128,
        bgrada = 256,
        bgradb = 512
    };
    const bool has_gelu = epilogue.activation == Activation::gelu;
    expect(has_gelu || (epilogue.aux == Aux::none && epilogue.activation <= Activation::relu));
    expect(epilogue.axis == Axis::m);
    if (epilogue.aux == Aux::gradient) {
        expect(epilogue.bias == Bias::none || epilogue.bias == Bias::gradient_d);
        return dgelu + aux + (epilogue.bias == Bias::none ? 0U : bgrad);
    }
    if (epilogue.bias > Bias::add) {
        expect(epilogue.bias != Bias::gradient_d && epilogue.activation == Activation::none);
        return epilogue.bias == Bias::gradient_a ? bgrada : bgradb;
    }
    const std::uint32_t code = (has_gelu ? gelu : 0U) + (epilogue.activation == Activation::relu ? relu : 0U) +
                               (epilogue.bias == Bias::add ? bias : 0U) + (epilogue.aux == Aux::output ? aux : 0U);
    return code == 0 ? plain : code;
}

/// Whether both inputs have blocks of a shape that cuBLASLt takes, in whatever layout.
bool is_block_scaled(const Problem& problem) {
    const auto takes = [](const BlockScales& blocks) {
        return blocks.type == Type::f32 && blocks.k == 128 && (blocks.rows == 1 || blocks.rows == 128);
    };
    return takes(problem.a_blocks) && takes(problem.b_blocks) && problem.batch == 1 &&
           problem.batching == Batching::strided && problem.epilogue.scale_a == Scale::none &&
           problem.epilogue.scale_b == Scale::none;
}

/// The one layout that it has for each shape of block.
void lay_out(BlockScales& blocks, i64 rows, i64 k) {
    blocks.row_stride = blocks.rows == 1 ? 1 : round_up(ceil_div(k, blocks.k), 4);
    blocks.k_stride = blocks.rows == 1 ? rows : 1;
}

/// Block scales also need a multiple of 4 tokens, to which users pad.
Problem in_its_layout(Problem problem) {
    if (problem.n % 4 != 0) {
        problem.n = round_up(problem.n, 4);
        problem.b.ld = problem.c->ld = problem.d.ld = packed;
    }
    lay_out(problem.a_blocks, input_rows(problem, Axis::m), problem.k);
    lay_out(problem.b_blocks, input_rows(problem, Axis::n), problem.k);
    return problem;
}

/// The descriptors of one case.
class Product {
public:
    Product(const Api& api, Handle* handle, const Case& source)
        : api_(api), handle_(handle), problem_(source.problem),
          matmul_(api.library.function<LtMatmul>("cublasLtMatmul")),
          set_(api.library.function<SetAttribute>("cublasLtMatmulDescSetAttribute")) {
        expect(source.device_alpha == source.device_beta && !(source.device_alpha && problem_.epilogue.alpha_vector));
        expect(!problem_.epilogue.alpha_vector || source.alpha == 1.0);
        expect(problem_.batch <= INT32_MAX && problem_.batching <= Batching::pointer_array);
        expect(!problem_.epilogue.gated);
        expect(!is_quantised(problem_) || (is_block_scaled(problem_) && problem_ == in_its_layout(problem_)));
        description_ = create<MatmulDesc>("cublasLtMatmulDesc", compute_type(problem_), data_type(problem_.scale_type));
        set(MatmulAttribute::trans_a, operation(problem_.op_a));
        set(MatmulAttribute::trans_b, operation(problem_.op_b));
        set_if(source.device_alpha, MatmulAttribute::pointer_mode, PointerMode::device);
        set_if(problem_.unit_limit > 0, MatmulAttribute::sm_count_target, problem_.unit_limit);
        set_if(problem_.precision == Precision::fast_accumulate, MatmulAttribute::fast_accumulate, std::int8_t{1});
        describe_epilogue(problem_.epilogue);
        for (const auto& [attribute, blocks] : {std::pair{MatmulAttribute::a_scale_mode, problem_.a_blocks},
                                                {MatmulAttribute::b_scale_mode, problem_.b_blocks}}) {
            set_if(blocks.type != Type::none, attribute, blocks.rows == 1 ? row_blocks_mode : square_blocks_mode);
        }
        a_ = layout(problem_.a, problem_.m, problem_.k, problem_.op_a);
        b_ = layout(problem_.b, problem_.k, problem_.n, problem_.op_b);
        c_ = layout(*problem_.c, problem_.m, problem_.n, Op::none);
        d_ = layout(problem_.d, problem_.m, problem_.n, Op::none);
    }

    std::vector<HeuristicResult> heuristic(const Operands& operands, int count) {
        bind(operands);
        const auto preference = create<Preference>("cublasLtMatmulPreference");
        const auto prefer = [&](PreferenceAttribute attribute, auto value) {
            set_on("cublasLtMatmulPreferenceSetAttribute", preference.get(), attribute, value);
        };
        const auto alignment = [](const void* pointer) {
            const auto bits = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(pointer)) | 256U;
            return bits & -bits;
        };
        prefer(PreferenceAttribute::workspace_bytes, std::uint64_t{operands.workspace.bytes});
        prefer(PreferenceAttribute::alignment_a, alignment(operands.a));
        prefer(PreferenceAttribute::alignment_b, alignment(operands.b));
        prefer(PreferenceAttribute::alignment_c, alignment(operands.c));
        prefer(PreferenceAttribute::alignment_d, alignment(operands.d));
        std::vector<HeuristicResult> results(count);
        int found = 0;
        expect(api_.library.function<LtHeuristic>("cublasLtMatmulAlgoGetHeuristic")(
                   handle_, description_.get(), a_.get(), b_.get(), c_.get(), d_.get(), preference.get(), count,
                   results.data(), &found) == Result::success);
        results.resize(found);
        return results;
    }

    Result run(const Algo& algo, const Operands& operands, Stream stream) {
        bind(operands);
        const std::array<u64, 2> alpha = stored_scalar(operands.alpha, problem_.scale_type);
        const std::array<u64, 2> beta = stored_scalar(operands.beta, problem_.scale_type);
        const void* device_alpha = operands.alpha_vector != nullptr ? operands.alpha_vector : operands.device_alpha;
        return matmul_(handle_, description_.get(), device_alpha != nullptr ? device_alpha : alpha.data(), operands.a,
                       a_.get(), operands.b, b_.get(),
                       operands.device_beta != nullptr ? operands.device_beta : beta.data(), operands.c, c_.get(),
                       operands.d, d_.get(), &algo, operands.workspace.data, operands.workspace.bytes, stream);
    }

private:
    using SetAttribute = Result(MatmulDesc*, MatmulAttribute, const void*, std::size_t);

    template <class Object, class... Arguments>
    std::shared_ptr<Object> create(const std::string& kind, Arguments... arguments) const {
        Object* object = nullptr;
        expect(api_.call((kind + "Create").c_str(), &object, arguments...) == Result::success);
        return {object, api_.library.function<Result(Object*)>((kind + "Destroy").c_str())};
    }

    template <class Object, class Attribute, class Value>
    void set_on(const char* function, Object* object, Attribute attribute, Value value) const {
        expect(api_.call(function, object, attribute, static_cast<const void*>(&value), sizeof value) ==
               Result::success);
    }
    template <class Value> void set(MatmulAttribute attribute, Value value) const {
        expect(set_(description_.get(), attribute, &value, sizeof value) == Result::success);
    }
    template <class Value> void set_if(bool wanted, MatmulAttribute attribute, Value value) const {
        if (wanted) {
            set(attribute, value);
        }
    }

    [[nodiscard]] Operation operation(Op op) const {
        return op == Op::none || parts_of(problem_.a.type) == 2 ? static_cast<Operation>(op) : Operation::transpose;
    }

    [[nodiscard]] std::shared_ptr<Layout> layout(const Matrix& matrix, i64 rows, i64 cols, Op op) const {
        auto made = create<Layout>("cublasLtMatrixLayout", data_type(matrix.type), op == Op::none ? rows : cols,
                                   op == Op::none ? cols : rows, matrix.ld);
        const auto put = [&](LayoutAttribute attribute, auto value) {
            set_on("cublasLtMatrixLayoutSetAttribute", made.get(), attribute, value);
        };
        put(LayoutAttribute::order, static_cast<std::int32_t>(matrix.order));
        put(LayoutAttribute::batch, static_cast<std::int32_t>(problem_.batch));
        if (problem_.batching == Batching::pointer_array) {
            put(LayoutAttribute::batch_mode, std::int32_t{1});
        } else if (problem_.batch > 1) {
            put(LayoutAttribute::stride, matrix.stride);
        }
        return made;
    }

    void describe_epilogue(const Epilogue& epilogue) const {
        set(MatmulAttribute::epilogue, epilogue_code(epilogue));
        set_if(epilogue.alpha_vector, MatmulAttribute::pointer_mode, alpha_vector_mode);
        set_if(epilogue.scale_a == Scale::vector, MatmulAttribute::a_scale_mode, ScaleMode::vector);
        set_if(epilogue.scale_b == Scale::vector, MatmulAttribute::b_scale_mode, ScaleMode::vector);
        // Types are named only where they are not the default, because naming one narrows the choice of kernels.
        const bool usual_d = bytes_of(problem_.a.type) > 1 || bytes_of(problem_.d.type) == 2;
        if (epilogue.bias != Bias::none) {
            set_if(!usual_d || epilogue.bias_type != problem_.d.type, MatmulAttribute::bias_type,
                   data_type(epilogue.bias_type));
            set_if(problem_.batch > 1, MatmulAttribute::bias_stride, epilogue.bias_stride);
        }
        if (epilogue.aux != Aux::none) {
            const Matrix& aux = *epilogue.aux_matrix;
            expect(aux.order == problem_.d.order);
            set_if(!usual_d || aux.type != problem_.d.type, aux_type_attribute, data_type(aux.type));
            set(aux_ld_attribute, aux.ld);
            set_if(problem_.batch > 1, aux_stride_attribute, aux.stride);
        }
    }

    /// cuBLASLt keeps the epilogue's pointers in the descriptor.
    void bind(const Operands& operands) const {
        const std::array<std::pair<MatmulAttribute, const void*>, 11> pointers{
            {{MatmulAttribute::bias, operands.bias},
             {MatmulAttribute::bias, operands.bias_gradient},
             {aux_attribute, operands.aux},
             {MatmulAttribute::a_scale, operands.scale_a},
             {MatmulAttribute::b_scale, operands.scale_b},
             {MatmulAttribute::a_scale, operands.a_block_scales},
             {MatmulAttribute::b_scale, operands.b_block_scales},
             {MatmulAttribute::c_scale, operands.scale_c},
             {MatmulAttribute::d_scale, operands.scale_d},
             {aux_scale_attribute, operands.scale_aux},
             {MatmulAttribute::amax, operands.amax}}};
        for (const auto& [attribute, pointer] : pointers) {
            set_if(pointer != nullptr, attribute, pointer);
        }
    }

    const Api& api_;
    Handle* handle_;
    Problem problem_;
    LtMatmul* matmul_;
    SetAttribute* set_;
    std::shared_ptr<MatmulDesc> description_;
    std::shared_ptr<Layout> a_, b_, c_, d_;
};

class CublasLt final : public Peer {
public:
    explicit CublasLt(const Testbed& testbed) : stream_(testbed.stream()) {
        Handle* handle = nullptr;
        if (const Result result = api_.call("cublasLtCreate", &handle); result != Result::success) {
            fail(Status::no_device, "cublasLtCreate returned {}", static_cast<int>(result));
        }
        handle_ = {handle, api_.library.function<Result(Handle*)>("cublasLtDestroy")};
    }

    [[nodiscard]] std::string title() const override {
        const std::size_t version = api_.library.function<std::size_t()>("cublasLtGetVersion")();
        return fmt::format("cuBLASLt {}.{}.{}", version / 10000, version / 100 % 100, version % 100);
    }

    [[nodiscard]] Case stand_in(const Case& source) const override {
        Case nearest = source;
        nearest.problem = is_block_scaled(source.problem) ? in_its_layout(source.problem) : source.problem;
        return nearest;
    }

    [[nodiscard]] std::vector<Run> candidates(const Case& source, const Operands& operands, int count) override {
        std::vector<Run> runs;
        try {
            const auto product = std::make_shared<Product>(api_, handle_.get(), source);
            for (const HeuristicResult& result : product->heuristic(operands, count)) {
                // The heuristic offers some algorithms that then refuse to run.
                if (result.state == Result::success &&
                    product->run(result.algo, operands, stream_) == Result::success) {
                    runs.emplace_back([product, algo = result.algo](const Operands& later, Stream stream) {
                        if (const Result status = product->run(algo, later, stream); status != Result::success) {
                            fail(Status::not_supported, "cublasLtMatmul returned {}", static_cast<int>(status));
                        }
                    });
                }
            }
        } catch (const Refusal&) {
            runs.clear();
        }
        return runs;
    }

private:
    Api api_;
    Stream stream_;
    std::shared_ptr<Handle> handle_;
};

} // namespace

std::unique_ptr<Peer> make_cublaslt(const Testbed& testbed) { return std::make_unique<CublasLt>(testbed); }

} // namespace tesselt::tools
