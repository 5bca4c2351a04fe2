// The OpenBLAS side of ../main.go: the same arguments, work and timing loop.
// With no arguments it prints the library's version and kernel.
#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void dpotrf_(const char *, int *, double *, int *, int *);
void dpotri_(const char *, int *, double *, int *, int *);
void dsyevd_(const char *, const char *, int *, double *, int *, double *, double *, int *, int *, int *, int *);

static const char *name, *uplo;
static int m, n, k, lwork, *iwork;
static double *a, *b, *c, *work;
static float *af, *bf, *cf;

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + 1e-9 * t.tv_nsec;
}

static void fill(size_t count, double **x, float **xf) {
  *x = aligned_alloc(64, (count + 8) / 8 * 64);
  *xf = aligned_alloc(64, (count + 8) / 8 * 64);
  for (size_t i = 0; i < count; i++) (*xf)[i] = (*x)[i] = drand48() - 0.5;
}

static int is(const char *s) { return strcmp(name, s) == 0; }

static void product(void) {
  int ta = name[6] == 'T', tb = name[7] == 'T';
  CBLAS_TRANSPOSE opa = ta ? CblasTrans : CblasNoTrans, opb = tb ? CblasTrans : CblasNoTrans;
  if (name[0] == 's')
    cblas_sgemm(CblasRowMajor, opa, opb, m, n, k, 1, af, ta ? m : k, bf, tb ? k : n, 1, cf, n);
  else
    cblas_dgemm(CblasRowMajor, opa, opb, m, n, k, 1, a, ta ? m : k, b, tb ? k : n, 1, c, n);
}

static void square(void) {
  int info;
  if (is("syrk")) cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, n, n, 1, a, n, 0, c, n);
  else if (is("gemv")) cblas_dgemv(CblasRowMajor, CblasNoTrans, n, n, 1, a, n, b, 1, 0, c, 1);
  else if (is("symv")) cblas_dsymv(CblasRowMajor, CblasLower, n, 1, a, n, b, 1, 0, c, 1);
  else {
    memcpy(c, a, sizeof(double) * n * n);
    if (is("trsm")) cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, n, n, 1, a, n, c, n);
    else if (is("trmm")) cblas_dtrmm(CblasRowMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, n, n, 1, a, n, c, n);
    else if (is("cholesky")) dpotrf_(uplo, &n, c, &n, &info);
    else if (is("inverse")) dpotri_(uplo, &n, c, &n, &info);
    else dsyevd_(is("eigenvectors") ? "V" : "N", uplo, &n, c, &n, b, work, &lwork, iwork, &lwork, &info);
  }
}

static double quickest(void (*f)(void)) {
  double best = 1e9, start = now();
  for (int runs = 0, calls = 1; runs < 3 || now() - start < 0.08; runs++) {
    double before = now();
    for (int i = 0; i < calls; i++) f();
    double seconds = now() - before;
    if (seconds / calls < best) best = seconds / calls;
    if (seconds < 20e-6) calls *= 2;
  }
  return best;
}

int main(int argc, char **argv) {
  if (argc != 6) return puts(openblas_get_config()) < 0;
  name = argv[1], m = atoi(argv[2]), n = atoi(argv[3]), k = atoi(argv[4]);
  openblas_set_num_threads(atoi(argv[5]));
  fill((size_t)m * k, &a, &af), fill((size_t)k * n, &b, &bf), fill((size_t)m * n, &c, &cf);
  if (strstr(name, "gemm-")) return printf("%g\n", quickest(product)) < 0;

  for (int i = 0; i < n; i++) a[i * n + i] += n;
  lwork = 2 * n * n + 100 * n + 5000;
  work = malloc(sizeof(double) * lwork), iwork = malloc(sizeof(int) * lwork);
  // LAPACK's speed depends on the triangle, so it gets the better one.
  uplo = "L";
  double lower = quickest(square);
  uplo = "U";
  double upper = is("cholesky") || is("inverse") || strstr(name, "eigen") ? quickest(square) : lower;
  return printf("%g\n", lower < upper ? lower : upper) < 0;
}
