# The layers of language models, as PyTorch's linear poses them: the weights are A, and N counts tokens.
#   tesselt bench --yaml workloads/llm.yaml --compare cublaslt

# Experts. The peer is a loop of calls.
- { name: experts_even, transA: T, M: 14336, N: 4096, K: 4096, precision: bf16_r, batch_mode: groups_of_n, batch_count: 8, group_sizes: even }
- { name: experts_even, transA: T, M: 2048, N: 8192, K: 7168, precision: bf16_r, batch_mode: groups_of_n, batch_count: 32, group_sizes: even }
- { name: experts_even, transA: T, M: 1408, N: 2048, K: 2048, precision: bf16_r, batch_mode: groups_of_n, batch_count: 64, group_sizes: even }
- { name: experts_even, transA: T, M: 768, N: 512, K: 2048, precision: bf16_r, batch_mode: groups_of_n, batch_count: 128, group_sizes: even }
- { name: experts_skewed, transA: T, M: 14336, N: 4096, K: 4096, precision: bf16_r, batch_mode: groups_of_n, batch_count: 8, group_sizes: skewed }
- { name: experts_skewed, transA: T, M: 2048, N: 8192, K: 7168, precision: bf16_r, batch_mode: groups_of_n, batch_count: 32, group_sizes: skewed }
- { name: experts_skewed, transA: T, M: 1408, N: 2048, K: 2048, precision: bf16_r, batch_mode: groups_of_n, batch_count: 64, group_sizes: skewed }
- { name: experts_skewed, transA: T, M: 768, N: 512, K: 2048, precision: bf16_r, batch_mode: groups_of_n, batch_count: 128, group_sizes: skewed }
- { name: expert_grads, transB: T, M: 7168, N: 2048, K: 8192, precision: bf16_r, batch_mode: groups_of_k, batch_count: 32, group_sizes: skewed }
- { name: expert_grads, transB: T, M: 2048, N: 1408, K: 2048, precision: bf16_r, batch_mode: groups_of_k, batch_count: 64, group_sizes: skewed }

# DeepSeek-V3: 128x128 scales on the weights and 1x128 on the tokens, which the peer pads to a multiple of 4.
- { name: block_fp8, transA: T, M: 2112, N: 1, K: 7168, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 2112, N: 16, K: 7168, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 2112, N: 64, K: 7168, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 2112, N: 256, K: 7168, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 2112, N: 1024, K: 7168, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 2112, N: 4096, K: 7168, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 4096, N: 1, K: 7168, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 4096, N: 16, K: 7168, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 4096, N: 64, K: 7168, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 4096, N: 256, K: 7168, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 4096, N: 1024, K: 7168, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 4096, N: 4096, K: 7168, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 36864, N: 1, K: 7168, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 36864, N: 16, K: 7168, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 36864, N: 64, K: 7168, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 36864, N: 256, K: 7168, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 36864, N: 1024, K: 7168, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 36864, N: 4096, K: 7168, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 7168, N: 1, K: 2048, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 7168, N: 16, K: 2048, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 7168, N: 64, K: 2048, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 7168, N: 256, K: 2048, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 7168, N: 1024, K: 2048, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 7168, N: 4096, K: 2048, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 7168, N: 1, K: 16384, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 7168, N: 16, K: 16384, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 7168, N: 64, K: 16384, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 7168, N: 256, K: 16384, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 7168, N: 1024, K: 16384, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }
- { name: block_fp8, transA: T, M: 7168, N: 4096, K: 16384, precision: f8_r, d_type: bf16_r, block_type_a: f32_r, block_rows_a: 128, block_type_b: f32_r, block_row_stride_b: 1 }

# Llama-3-8B's gate and up projections. The peer's product is followed by one activation kernel.
- { name: swiglu, transA: T, M: 14336, N: 1, K: 4096, precision: bf16_r, gated: true, activation_type: swish }
- { name: swiglu, transA: T, M: 14336, N: 16, K: 4096, precision: bf16_r, gated: true, activation_type: swish }
- { name: swiglu, transA: T, M: 14336, N: 64, K: 4096, precision: bf16_r, gated: true, activation_type: swish }
- { name: swiglu, transA: T, M: 14336, N: 256, K: 4096, precision: bf16_r, gated: true, activation_type: swish }
- { name: swiglu, transA: T, M: 14336, N: 1024, K: 4096, precision: bf16_r, gated: true, activation_type: swish }
- { name: swiglu, transA: T, M: 14336, N: 4096, K: 4096, precision: bf16_r, gated: true, activation_type: swish }

# Llama-3-8B's layers with quantised weights. The peer has weights of the activations' type.
- { name: int4_decode, transA: T, M: 6144, N: 1, K: 4096, precision: bf16_r, a_type: u4_r, block_type_a: bf16_r, block_row_stride_a: 1 }
- { name: int4_decode, transA: T, M: 6144, N: 4, K: 4096, precision: bf16_r, a_type: u4_r, block_type_a: bf16_r, block_row_stride_a: 1 }
- { name: int4_decode, transA: T, M: 6144, N: 8, K: 4096, precision: bf16_r, a_type: u4_r, block_type_a: bf16_r, block_row_stride_a: 1 }
- { name: int4_decode, transA: T, M: 6144, N: 16, K: 4096, precision: bf16_r, a_type: u4_r, block_type_a: bf16_r, block_row_stride_a: 1 }
- { name: int4_decode, transA: T, M: 4096, N: 1, K: 4096, precision: bf16_r, a_type: u4_r, block_type_a: bf16_r, block_row_stride_a: 1 }
- { name: int4_decode, transA: T, M: 4096, N: 4, K: 4096, precision: bf16_r, a_type: u4_r, block_type_a: bf16_r, block_row_stride_a: 1 }
- { name: int4_decode, transA: T, M: 4096, N: 8, K: 4096, precision: bf16_r, a_type: u4_r, block_type_a: bf16_r, block_row_stride_a: 1 }
- { name: int4_decode, transA: T, M: 4096, N: 16, K: 4096, precision: bf16_r, a_type: u4_r, block_type_a: bf16_r, block_row_stride_a: 1 }
- { name: int4_decode, transA: T, M: 28672, N: 1, K: 4096, precision: bf16_r, a_type: u4_r, block_type_a: bf16_r, block_row_stride_a: 1 }
- { name: int4_decode, transA: T, M: 28672, N: 4, K: 4096, precision: bf16_r, a_type: u4_r, block_type_a: bf16_r, block_row_stride_a: 1 }
- { name: int4_decode, transA: T, M: 28672, N: 8, K: 4096, precision: bf16_r, a_type: u4_r, block_type_a: bf16_r, block_row_stride_a: 1 }
- { name: int4_decode, transA: T, M: 28672, N: 16, K: 4096, precision: bf16_r, a_type: u4_r, block_type_a: bf16_r, block_row_stride_a: 1 }
- { name: int4_decode, transA: T, M: 4096, N: 1, K: 14336, precision: bf16_r, a_type: u4_r, block_type_a: bf16_r, block_row_stride_a: 1 }
- { name: int4_decode, transA: T, M: 4096, N: 4, K: 14336, precision: bf16_r, a_type: u4_r, block_type_a: bf16_r, block_row_stride_a: 1 }
- { name: int4_decode, transA: T, M: 4096, N: 8, K: 14336, precision: bf16_r, a_type: u4_r, block_type_a: bf16_r, block_row_stride_a: 1 }
- { name: int4_decode, transA: T, M: 4096, N: 16, K: 14336, precision: bf16_r, a_type: u4_r, block_type_a: bf16_r, block_row_stride_a: 1 }
- { name: int4_prefill, transA: T, M: 6144, N: 2048, K: 4096, precision: bf16_r, a_type: u4_r, block_type_a: bf16_r, block_row_stride_a: 1 }
- { name: int4_prefill, transA: T, M: 4096, N: 2048, K: 4096, precision: bf16_r, a_type: u4_r, block_type_a: bf16_r, block_row_stride_a: 1 }
- { name: int4_prefill, transA: T, M: 28672, N: 2048, K: 4096, precision: bf16_r, a_type: u4_r, block_type_a: bf16_r, block_row_stride_a: 1 }
- { name: int4_prefill, transA: T, M: 4096, N: 2048, K: 14336, precision: bf16_r, a_type: u4_r, block_type_a: bf16_r, block_row_stride_a: 1 }
- { name: other_weights, transA: T, M: 6144, N: 1, K: 4096, precision: f16_r, a_type: u4_r, block_type_a: f16_r, block_row_stride_a: 1, zero_points_a: true }
- { name: other_weights, transA: T, M: 6144, N: 16, K: 4096, precision: f16_r, a_type: u4_r, block_type_a: f16_r, block_row_stride_a: 1, zero_points_a: true }
- { name: other_weights, transA: T, M: 6144, N: 128, K: 4096, precision: f16_r, a_type: u4_r, block_type_a: f16_r, block_row_stride_a: 1, zero_points_a: true }
- { name: other_weights, transA: T, M: 6144, N: 2048, K: 4096, precision: f16_r, a_type: u4_r, block_type_a: f16_r, block_row_stride_a: 1, zero_points_a: true }
- { name: other_weights, transA: T, M: 6144, N: 1, K: 4096, precision: bf16_r, a_type: f4_r, block_type_a: e8_r, block_k_a: 32, block_row_stride_a: 1 }
- { name: other_weights, transA: T, M: 6144, N: 16, K: 4096, precision: bf16_r, a_type: f4_r, block_type_a: e8_r, block_k_a: 32, block_row_stride_a: 1 }
- { name: other_weights, transA: T, M: 6144, N: 128, K: 4096, precision: bf16_r, a_type: f4_r, block_type_a: e8_r, block_k_a: 32, block_row_stride_a: 1 }
- { name: other_weights, transA: T, M: 6144, N: 2048, K: 4096, precision: bf16_r, a_type: f4_r, block_type_a: e8_r, block_k_a: 32, block_row_stride_a: 1 }
- { name: other_weights, transA: T, M: 6144, N: 1, K: 4096, precision: bf16_r, a_type: i8_r, scaleA: 2 }
- { name: other_weights, transA: T, M: 6144, N: 16, K: 4096, precision: bf16_r, a_type: i8_r, scaleA: 2 }
- { name: other_weights, transA: T, M: 6144, N: 128, K: 4096, precision: bf16_r, a_type: i8_r, scaleA: 2 }
- { name: other_weights, transA: T, M: 6144, N: 2048, K: 4096, precision: bf16_r, a_type: i8_r, scaleA: 2 }
- { name: other_weights, transA: T, M: 6144, N: 1, K: 4096, precision: bf16_r, a_type: f8_r, scaleA: 2 }
- { name: other_weights, transA: T, M: 6144, N: 16, K: 4096, precision: bf16_r, a_type: f8_r, scaleA: 2 }
- { name: other_weights, transA: T, M: 6144, N: 128, K: 4096, precision: bf16_r, a_type: f8_r, scaleA: 2 }
- { name: other_weights, transA: T, M: 6144, N: 2048, K: 4096, precision: bf16_r, a_type: f8_r, scaleA: 2 }

# Batch invariance, beside Tesselt's own default mode.
- { name: invariance, transA: T, M: 6144, N: 1, K: 4096, precision: bf16_r, batch_invariant: true, compare: default }
- { name: invariance, transA: T, M: 6144, N: 16, K: 4096, precision: bf16_r, batch_invariant: true, compare: default }
- { name: invariance, transA: T, M: 6144, N: 128, K: 4096, precision: bf16_r, batch_invariant: true, compare: default }
- { name: invariance, transA: T, M: 6144, N: 512, K: 4096, precision: bf16_r, batch_invariant: true, compare: default }
- { name: invariance, transA: T, M: 6144, N: 4096, K: 4096, precision: bf16_r, batch_invariant: true, compare: default }
- { name: invariance, transA: T, M: 4096, N: 1, K: 4096, precision: bf16_r, batch_invariant: true, compare: default }
- { name: invariance, transA: T, M: 4096, N: 16, K: 4096, precision: bf16_r, batch_invariant: true, compare: default }
- { name: invariance, transA: T, M: 4096, N: 128, K: 4096, precision: bf16_r, batch_invariant: true, compare: default }
- { name: invariance, transA: T, M: 4096, N: 512, K: 4096, precision: bf16_r, batch_invariant: true, compare: default }
- { name: invariance, transA: T, M: 4096, N: 4096, K: 4096, precision: bf16_r, batch_invariant: true, compare: default }
- { name: invariance, transA: T, M: 28672, N: 1, K: 4096, precision: bf16_r, batch_invariant: true, compare: default }
- { name: invariance, transA: T, M: 28672, N: 16, K: 4096, precision: bf16_r, batch_invariant: true, compare: default }
- { name: invariance, transA: T, M: 28672, N: 128, K: 4096, precision: bf16_r, batch_invariant: true, compare: default }
- { name: invariance, transA: T, M: 28672, N: 512, K: 4096, precision: bf16_r, batch_invariant: true, compare: default }
- { name: invariance, transA: T, M: 28672, N: 4096, K: 4096, precision: bf16_r, batch_invariant: true, compare: default }
- { name: invariance, transA: T, M: 4096, N: 1, K: 14336, precision: bf16_r, batch_invariant: true, compare: default }
- { name: invariance, transA: T, M: 4096, N: 16, K: 14336, precision: bf16_r, batch_invariant: true, compare: default }
- { name: invariance, transA: T, M: 4096, N: 128, K: 14336, precision: bf16_r, batch_invariant: true, compare: default }
- { name: invariance, transA: T, M: 4096, N: 512, K: 14336, precision: bf16_r, batch_invariant: true, compare: default }
- { name: invariance, transA: T, M: 4096, N: 4096, K: 14336, precision: bf16_r, batch_invariant: true, compare: default }
