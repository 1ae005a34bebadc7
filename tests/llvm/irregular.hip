// What tuned loops lack: calls, a stack, spills, atomics, inline assembly, branches and indexed registers.
#define DEVICE __attribute__((device))
#define KERNEL extern "C" __attribute__((global)) void
#define LANE __builtin_amdgcn_workitem_id_x()
#define UNROLL(i, n) _Pragma("unroll") for (int i = 0; i < (n); ++i)

using float16 = float __attribute__((ext_vector_type(16)));

DEVICE __attribute__((noinline)) float prefix_sum(float *values, int count) {
  float sum = 0;
  for (int i = 0; i < count; ++i)
    values[i] = sum += values[i * LANE];
  return sum;
}

extern DEVICE float elsewhere(float, float (*)(float *, int));

KERNEL calls(float *values, int count) {
  float x = values[LANE], y = values[LANE + 64];
  values[LANE] = prefix_sum(values, count) * x + elsewhere(y, prefix_sum) + y;
}

KERNEL stack(float *values, int stride, int *indices) {
  float local[200];
  for (int i = 0; i < 200; ++i)
    local[i] = values[i * stride + LANE];
  local[indices[LANE]] = 1;
  values[LANE] = local[indices[LANE + 1]] + local[stride];
}

KERNEL __attribute__((amdgpu_num_vgpr(24))) spills(float *values, int steps) {
  float state[64];
  UNROLL(i, 64) state[i] = values[i * 64 + LANE];
  for (int step = 0; step < steps; ++step)
    UNROLL(i, 64) state[i] = state[i] * state[(i + 7) % 64] + values[step];
  UNROLL(i, 64) values[i * 64 + LANE] = state[i];
}

KERNEL ordered(int *words, double *doubles, long *longs, int n) {
  __attribute__((shared)) int shared[64];
  shared[LANE] = words[LANE];
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  int old = __atomic_fetch_add(words, shared[LANE ^ 1], __ATOMIC_RELAXED), mixed;
  asm volatile("v_xor_b32 %0, %2, %1" : "=&v"(mixed) : "v"(old), "s"(n) : "memory", "vcc", "v7");
  if (mixed == 1)
    doubles[LANE] /= 3;
  else if (mixed == 5)
    longs[LANE] /= longs[n];
  else if (mixed == 9)
    __builtin_trap();
  __builtin_amdgcn_s_sleep(1);
  words[LANE] = __builtin_amdgcn_update_dpp(0, mixed, 0x111, 15, 15, false) + __builtin_readcyclecounter();
}

KERNEL indexed(float16 *vectors, int *indices, _Float16 *halves) {
  float16 vector = vectors[LANE];
  vector[indices[0]] = vector[indices[LANE]];
  vectors[LANE] = vector;
  halves[LANE] = halves[LANE + 1] * halves[LANE + 9] + halves[3];
}
