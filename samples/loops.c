// Gives LLVM something to inline, to vectorise and to turn into a call.
static int square(int x) { return x * x; }

int sum(const int *a, int n) {
  int total = 0;
  for (int i = 0; i < n; i++) total += square(a[i]);
  return total;
}

void clear(int *a, int n) {
  for (int i = 0; i < n; i++) a[i] = 0;
}

void scale(float *restrict a, const float *restrict b, int n) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) a[i] += b[i] * j;
}
