// Right: b[0] is loaded from where it was stored, though MIR text loses the local stack block.
// Plain local objects, over 4 KB in all. With i = 0 and j = m = 300, out[0] must be 3 + 2 + 300.
template <int N> struct Row { int v[N]; };
extern "C" __attribute__((global)) void k(int *out, int i, int j, int m) {
  Row<1100> big;
  Row<301> a;
  int b[300];
  big.v[j] = j;
  a.v[300] = 2;
  b[0] = 3;
  out[0] = b[i] + a.v[j] + big.v[m];
}
