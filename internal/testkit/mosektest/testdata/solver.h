/* A small dense interior-point method on the homogeneous self-dual model of
 *
 *   minimise <C,X> subject to <A_i,X> = b_i, X >= 0,
 *
 * whose dual is: maximise b'y subject to C - sum y_i A_i = S >= 0.
 * It shares nothing with the native solver, and is only for small problems. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifndef REAL
#define REAL long double
#endif
typedef REAL real;

#define EACH(i, n) for (int i = 0; i < (n); i++)

enum { UNKNOWN = 0, OPTIMAL = 1, PRIMAL_INFEASIBLE = 5, DUAL_INFEASIBLE = 6 };

/* A block-diagonal matrix is its square blocks, one after another. */
typedef struct {
  int m, blocks, size;
  int *order, *start;
  real *a; /* A_0 ... A_(m-1), then -C */
  real *b, *x, *s;
  real *y; /* y, then tau */
  real kappa;
} Solver;

static real *reals(size_t n) { return calloc(n + 1, sizeof(real)); }
static real *matrix(const Solver *v, int i) { return v->a + (size_t)i * v->size; }

static real dot(int n, const real *p, const real *q) {
  real sum = 0;
  EACH(i, n) sum += p[i] * q[i];
  return sum;
}

static void axpy(int n, real alpha, const real *p, real *q) { EACH(i, n) q[i] += alpha * p[i]; }
static real norm(int n, const real *p) { return sqrtl(dot(n, p, p)); }

/* invert works in place, and fails unless p is positive definite. */
static int invert(const Solver *v, real *p) {
  EACH(k, v->blocks) {
    int n = v->order[k];
    real *a = p + v->start[k];
    EACH(c, n) {
      real pivot = a[c * n + c];
      if (!(pivot > 0)) return 0;
      a[c * n + c] = 1;
      EACH(j, n) a[c * n + j] /= pivot;
      EACH(i, n) if (i != c) {
        real factor = a[i * n + c];
        a[i * n + c] = 0;
        axpy(n, -factor, a + c * n, a + i * n);
      }
    }
  }
  return 1;
}

/* sandwich sets out to the symmetric part of X p inverse. */
static void sandwich(const Solver *v, const real *p, const real *inverse, real *work, real *out) {
  EACH(k, v->blocks) {
    int n = v->order[k], o = v->start[k];
    EACH(i, n) EACH(j, n) work[i * n + j] = dot(n, v->x + o + i * n, p + o + j * n);
    EACH(i, n) EACH(j, n)
      out[o + i * n + j] = (dot(n, work + i * n, inverse + o + j * n) + dot(n, work + j * n, inverse + o + i * n)) / 2;
  }
}

/* eliminate solves n equations, each row of which ends in its right-hand side. */
static void eliminate(int n, real *a, real *x) {
  int w = n + 1;
  EACH(c, n) {
    int best = c;
    for (int i = c; i < n; i++) if (fabsl(a[i * w + c]) > fabsl(a[best * w + c])) best = i;
    EACH(j, w) { real t = a[c * w + j]; a[c * w + j] = a[best * w + j]; a[best * w + j] = t; }
    if (a[c * w + c] != 0)
      for (int i = c + 1; i < n; i++) axpy(w, -a[i * w + c] / a[c * w + c], a + c * w, a + i * w);
  }
  for (int c = n - 1; c >= 0; c--) /* An empty constraint keeps its multiplier. */
    x[c] = a[c * w + c] == 0 ? 0 : (a[c * w + n] - dot(n - c - 1, a + c * w + c + 1, x + c + 1)) / a[c * w + c];
}

static void begin(Solver *v) {
  v->x = reals(v->size), v->s = reals(v->size), v->y = reals(v->m + 1);
  EACH(k, v->blocks) EACH(i, v->order[k]) {
    int at = v->start[k] + i * (v->order[k] + 1);
    v->x[at] = v->s[at] = 1;
  }
  v->y[v->m] = v->kappa = 1;
}

/* residuals sets rp = b tau - A(X) and rd = C tau - A'y - S. */
static void residuals(const Solver *v, real *rp, real *rd) {
  EACH(i, v->m) rp[i] = v->b[i] * v->y[v->m] - dot(v->size, matrix(v, i), v->x);
  EACH(j, v->size) rd[j] = -v->s[j];
  EACH(i, v->m + 1) axpy(v->size, -v->y[i], matrix(v, i), rd);
}

static int judge(const Solver *v, real pfeas, real dfeas, real gap) {
  int m = v->m, n = v->size, status = UNKNOWN;
  real *rp = reals(m), *rd = reals(n), tau = v->y[m];
  real primal = -dot(n, matrix(v, m), v->x), dual = dot(m, v->b, v->y);
  residuals(v, rp, rd);
  if (norm(m, rp) <= pfeas * tau * (1 + norm(m, v->b)) && norm(n, rd) <= dfeas * tau * (1 + norm(n, matrix(v, m))) &&
      dot(n, v->x, v->s) <= gap * tau * (tau + fabsl(primal)) && fabsl(primal - dual) <= gap * (tau + fabsl(primal)))
    status = OPTIMAL;
  axpy(m, -tau, v->b, rp), axpy(n, tau, matrix(v, m), rd);
  if (!status && dual > 0 && norm(n, rd) <= 1e-11 * dual) status = PRIMAL_INFEASIBLE;
  if (!status && primal < 0 && norm(m, rp) <= -1e-11 * primal) status = DUAL_INFEASIBLE;
  free(rp), free(rd);
  return status;
}

static int inside(const Solver *v, const real *p, const real *dp, real alpha, real *work) {
  EACH(j, v->size) work[j] = p[j] + alpha * dp[j];
  return invert(v, work);
}

/* step takes one damped Newton step in the HKM direction, and fails if it stalls. */
static int step(Solver *v) {
  const real sigma = 0.2, eta = 1 - sigma;
  int m = v->m, n = v->size, w = m + 2, degree = 1, moved = 0;
  real *inverse = reals(n), *work = reals(n), *h = reals(n), *dx = reals(n), *ds = reals(n);
  real *rp = reals(m + 1), *dy = reals(m + 1), *system = reals((size_t)w * w), tau = v->y[m];
  EACH(k, v->blocks) degree += v->order[k];
  real target = sigma * (dot(n, v->x, v->s) + tau * v->kappa) / degree;
  memcpy(inverse, v->s, n * sizeof(real));
  if (invert(v, inverse)) {
    residuals(v, rp, ds);
    rp[m] = v->kappa - dot(n, matrix(v, m), v->x) - dot(m, v->b, v->y);
    EACH(j, n) ds[j] *= eta, dx[j] = target * inverse[j] - v->x[j];
    sandwich(v, ds, inverse, work, h);
    EACH(i, m + 1) system[i * w + m + 1] = eta * rp[i] - dot(n, matrix(v, i), dx) + dot(n, matrix(v, i), h);
    EACH(j, m + 1) {
      sandwich(v, matrix(v, j), inverse, work, h);
      EACH(i, m + 1) system[i * w + j] = dot(n, matrix(v, i), h);
    }
    EACH(i, m) system[i * w + m] -= v->b[i], system[m * w + i] += v->b[i];
    EACH(i, m) system[i * w + i] *= 1 + 1e-15L; /* Dependent constraints then leave a pivot. */
    system[m * w + m] += v->kappa / tau;
    system[m * w + m + 1] += target / tau - v->kappa;
    eliminate(m + 1, system, dy);

    EACH(i, m + 1) axpy(n, -dy[i], matrix(v, i), ds);
    sandwich(v, ds, inverse, work, h);
    axpy(n, -1, h, dx);
    real dkappa = (target - v->kappa * dy[m]) / tau - v->kappa, alpha = 1.25;
    for (; alpha > 1e-2 && !moved; alpha *= 0.8)
      moved = tau + alpha * dy[m] > 0 && v->kappa + alpha * dkappa > 0 && inside(v, v->x, dx, alpha, work) &&
              inside(v, v->s, ds, alpha, work);
    if (moved) axpy(n, alpha, dx, v->x), axpy(n, alpha, ds, v->s), axpy(m + 1, alpha, dy, v->y), v->kappa += alpha * dkappa;
  }
  free(inverse), free(work), free(h), free(dx), free(ds), free(rp), free(dy), free(system);
  return moved;
}
