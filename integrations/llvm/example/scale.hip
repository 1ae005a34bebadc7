// What <hip/hip_runtime.h> would declare for the kernel's host stub.
struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);

constexpr int Valu = 0x2, VmemRead = 0x20, VmemWrite = 0x40;

extern "C" __attribute__((global)) void scale(const float *__restrict in, float *__restrict out, float by,
                                              int rows, int stride) {
  in += __builtin_amdgcn_workitem_id_x();
  out += __builtin_amdgcn_workitem_id_x();
#pragma nounroll
  for (int row = 0; row < rows; ++row, in += stride, out += stride) {
#pragma unroll
    for (int part = 0; part < 4; ++part)
      out[256 * part] = by * in[256 * part];
    __builtin_amdgcn_sched_group_barrier(VmemRead, 4, 0);
    __builtin_amdgcn_sched_group_barrier(Valu, 4, 0);
    __builtin_amdgcn_sched_group_barrier(VmemWrite, 4, 0);
  }
}

int total(const int *values, int count) {
  int sum = 0;
  for (int index = 0; index < count; ++index)
    sum += values[index] * values[count - index];
  return sum;
}
