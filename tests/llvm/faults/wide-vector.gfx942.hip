// Right: scheduled with no warning. It has a rare subregister index.
// A zeroed array of 12 floats with guarded loads: the usual "load a partial tile" pattern.
typedef float V __attribute__((ext_vector_type(12)));
extern "C" __attribute__((global)) void k(const float* in, float* out, unsigned n) {
  unsigned t = __builtin_amdgcn_workitem_id_x();
  V v = 0;
#pragma unroll
  for (int i = 0; i < 12; i++) if (t + 256 * i < n) v[i] = in[t + 256 * i];
  out[t] = v[n & 7];
}
