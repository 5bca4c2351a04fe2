/* A stand-in for MOSEK's C library, written from its documented interface.
 *
 * Bad data gets MOSEK's response code. Misuse that MOSEK leaves undefined, such
 * as a stale handle, two threads on one task or a call from a callback, aborts.
 * A licence is a text file, of which these words matter: PTS, PTON, expired, version10. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#include "solver.h"

/* Real versions number their information items differently too. */
#define ITERATION_ITEM (MAJOR == 10 ? 16 : 17)
/* From 12 on, the stand-in renumbers more than MOSEK does and drops a parameter, so that
 * a caller must go by names. Version 99 also lacks a function. */
#define SHIFT (MAJOR >= 12 ? 40 : 0)
#if MAJOR == 99
#define MSK_gety MSK_renamed
#endif
enum { BK_LO = SHIFT, BK_FX = SHIFT + 2, SOL_ITR = SHIFT, MINIMIZE = SHIFT, STREAM_LOG = SHIFT };
enum { ENV = 0x454e56, TASK = 0x5441534b, MAX_PARAMETERS = 32 };

static const struct { int code; const char *symbol, *text; } responses[] = {
    {1001, "MSK_RES_ERR_LICENSE_EXPIRED", "Out of date."},
    {1002, "MSK_RES_ERR_LICENSE_VERSION", "Made for an older version."},
    {1008, "MSK_RES_ERR_MISSING_LICENSE_FILE", "No such file."},
    {1018, "MSK_RES_ERR_LICENSE_FEATURE", "A feature is not covered."},
    {1200, "MSK_RES_ERR_IN_ARGUMENT", "A bad argument."},
    {1206, "MSK_RES_ERR_PARAM_NAME", "No such parameter."},
    {1215, "MSK_RES_ERR_PARAM_IS_TOO_LARGE", "Too large."},
    {1216, "MSK_RES_ERR_PARAM_IS_TOO_SMALL", "Too small."},
    {1217, "MSK_RES_ERR_PARAM_VALUE_STR", "Not a value."},
    {3942, "MSK_RES_ERR_SYM_MAT_NOT_LOWER_TRINGULAR", "Above the diagonal."},
    {3944, "MSK_RES_ERR_SYM_MAT_DUPLICATE", "Given twice."},
    {100000, "MSK_RES_TRM_MAX_ITERATIONS", "Out of iterations."},
    {100001, "MSK_RES_TRM_MAX_TIME", "Out of time."},
    {100006, "MSK_RES_TRM_STALL", "No more progress."},
};

static const struct { const char *name; double initial, least, most; } parameters[] = {
    {"MSK_DPAR_BASIS_TOL_X", 1e-6, 1e-9, INFINITY},
    {"MSK_DPAR_BASIS_TOL_S", 1e-6, 1e-9, INFINITY},
    {"MSK_DPAR_BASIS_REL_TOL_S", 1e-12, 0, INFINITY},
    {"MSK_DPAR_DATA_SYM_MAT_TOL", 1e-12, 1e-16, 1e-6},
    {"MSK_DPAR_INTPNT_CO_TOL_DFEAS", 1e-8, 0, 1},
    {"MSK_DPAR_INTPNT_CO_TOL_MU_RED", 1e-8, 0, 1},
    {"MSK_DPAR_INTPNT_CO_TOL_PFEAS", 1e-8, 0, 1},
    {"MSK_DPAR_INTPNT_CO_TOL_REL_GAP", 1e-8, 0, 1},
#if MAJOR < 12
    {"MSK_DPAR_INTPNT_TOL_DFEAS", 1e-8, 0, 1},
#endif
    {"MSK_DPAR_INTPNT_TOL_PFEAS", 1e-8, 0, 1},
    {"MSK_DPAR_INTPNT_TOL_REL_GAP", 1e-8, 1e-14, INFINITY},
    {"MSK_DPAR_OPTIMIZER_MAX_TIME", -1, -INFINITY, INFINITY},
    {"MSK_DPAR_PRESOLVE_TOL_X", 1e-8, 0, INFINITY},
    {"MSK_DPAR_SEMIDEFINITE_TOL_APPROX", 1e-10, 1e-15, INFINITY},
    {"MSK_IPAR_INTPNT_BASIS", 1, 0, 4},
    {"MSK_IPAR_INTPNT_MAX_ITERATIONS", 400, 0, INFINITY},
    {"MSK_IPAR_NUM_THREADS", 0, 0, INFINITY},
    /* Not MOSEK's: claim this status for the starting point, or with -1 have no solution. */
    {"MSK_IPAR_STAND_IN_CLAIM", 0, -1, 8},
};
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

typedef struct { int kind; atomic_int tasks; char license[4096]; } Env;
typedef struct { int con, bar, row, col; double value; } Element; /* con -1 is the cost; bar -1 a scalar */
typedef int32_t (*Progress)(void *, void *, int32_t, const double *, const int32_t *, const int64_t *);
typedef void (*Stream)(void *, const char *);

typedef struct {
  int kind;
  atomic_int busy;
  Env *env;
  int cons, vars, bars, *orders, bounded_cons, bounded_vars, elements;
  double *rhs, values[MAX_PARAMETERS];
  Element *element;
  Progress progress;
  Stream stream;
  void *progress_handle, *stream_handle;
  int last_code, solved, status, iterations, termination;
  const char *last_text;
  Solver v;
} Task;

static atomic_int live;
int32_t stand_in_live(void) { return live; }

static void require(int holds, const char *rule) {
  if (!holds) fprintf(stderr, "MOSEK stand-in: broken rule: %s\n", rule), abort();
}

static Task *enter(Task *t) {
  require(t && t->kind == TASK, "a live task");
  require(!atomic_exchange(&t->busy, 1), "one call on a task at a time, and none from a callback");
  return t;
}

static int32_t leave(Task *t, int code, const char *text) {
  if (code) t->last_code = code, t->last_text = text;
  t->busy = 0;
  return code;
}
#define NEED(holds, code) if (!(holds)) return leave(t, code, "Needed: " #holds ".")
#define DONE return leave(t, 0, "")

static double parameter(const Task *t, const char *name) {
  EACH(i, COUNT(parameters)) if (!strcmp(parameters[i].name, name)) return t->values[i];
  abort();
}

int32_t MSK_getversion(int32_t *major, int32_t *minor, int32_t *revision) {
  *major = MAJOR, *minor = 0, *revision = 7;
  return 0;
}

int32_t MSK_getcodedesc(int32_t code, char *symbol, char *text) {
  memset(symbol, 0, 1024), memset(text, 0, 1024);
  EACH(i, COUNT(responses)) if (responses[i].code == code) {
    strcpy(symbol, responses[i].symbol), strcpy(text, responses[i].text);
    return 0;
  }
  return 1200;
}

int32_t MSK_symnamtovalue(const char *name, char *value) {
  static const struct { const char *name; int value; } names[] = {
      {"MSK_IINF_INTPNT_ITER", ITERATION_ITEM}, {"MSK_BK_LO", BK_LO}, {"MSK_BK_FX", BK_FX}, {"MSK_SOL_ITR", SOL_ITR},
      {"MSK_OBJECTIVE_SENSE_MINIMIZE", MINIMIZE}, {"MSK_STREAM_LOG", STREAM_LOG},
      {"MSK_SOL_STA_PRIM_INFEAS_CER", PRIMAL_INFEASIBLE + SHIFT}, {"MSK_SOL_STA_DUAL_INFEAS_CER", DUAL_INFEASIBLE + SHIFT},
  };
  EACH(i, COUNT(names)) if (!strcmp(name, names[i].name)) return snprintf(value, 1024, "%d", names[i].value) > 0;
  return 0;
}

int32_t MSK_makeenv(Env **env, const char *debug_file) {
  require(!debug_file, "no debug file");
  Env *e = *env = calloc(1, sizeof *e);
  const char *named = getenv("MOSEKLM_LICENSE_FILE"), *home = getenv("HOME");
  if (named && *named) snprintf(e->license, sizeof e->license, "%s", named);
  else snprintf(e->license, sizeof e->license, "%s/mosek/mosek.lic", home ? home : "");
  e->kind = ENV, live++;
  return 0;
}

static Env *alive(Env *e) { return require(e && e->kind == ENV, "a live environment"), e; }

/* Handles are never freed, so that a stale one is always noticed. */
int32_t MSK_deleteenv(Env **env) {
  require(!alive(*env)->tasks, "tasks are deleted before their environment");
  (*env)->kind = 0, *env = NULL, live--;
  return 0;
}

int32_t MSK_putlicensepath(Env *e, const char *path) {
  snprintf(alive(e)->license, sizeof e->license, "%s", path);
  return 0;
}

int32_t MSK_checkoutlicense(Env *e, int32_t feature) {
  char words[256] = {0};
  FILE *file = fopen(alive(e)->license, "r");
  if (!file) return 1008;
  words[fread(words, 1, sizeof words - 1, file)] = 0, fclose(file);
  if (strstr(words, "expired")) return 1001;
  if (strstr(words, "version10") && MAJOR > 10) return 1002;
  return strstr(words, feature ? "PTON" : "PTS") ? 0 : 1018;
}

int32_t MSK_checkinall(Env *e) { return alive(e), 0; }

int32_t MSK_maketask(Env *e, int32_t max_cons, int32_t max_vars, Task **task) {
  require(max_cons >= 0 && max_vars >= 0, "sizes are not negative");
  Task *t = *task = calloc(1, sizeof *t);
  t->kind = TASK, t->env = alive(e), t->last_text = "";
  e->tasks++;
  live++;
  EACH(i, COUNT(parameters)) t->values[i] = parameters[i].initial;
  return 0;
}

int32_t MSK_deletetask(Task **task) {
  Task *t = enter(*task);
  Solver *v = &t->v;
  free(t->orders), free(t->rhs), free(t->element);
  free(v->order), free(v->start), free(v->a), free(v->b), free(v->x), free(v->s), free(v->y);
  t->kind = 0, *task = NULL;
  t->env->tasks--;
  live--;
  return 0;
}

int32_t MSK_getlasterror64(Task *t, int32_t *code, int64_t size, int64_t *length, char *text) {
  *code = enter(t)->last_code, *length = snprintf(text, size, "%s", t->last_text);
  DONE;
}

static int32_t set(Task *t, const char *name, double value) {
  EACH(i, COUNT(parameters)) if (!strcmp(parameters[i].name, name)) {
    NEED(value >= parameters[i].least, 1216);
    NEED(value <= parameters[i].most, 1215);
    t->values[i] = value;
    DONE;
  }
  return leave(t, 1206, name);
}

int32_t MSK_putnadouparam(Task *t, const char *name, double value) {
  enter(t);
  NEED(!strncmp(name, "MSK_DPAR_", 9), 1206);
  return set(t, name, value);
}

int32_t MSK_putparam(Task *t, const char *name, const char *value) {
  char *end;
  enter(t);
  if (!strcmp(value, "MSK_BI_NEVER")) value = "0";
  double number = strncmp(name, "MSK_IPAR_", 9) ? strtod(value, &end) : strtol(value, &end, 10);
  NEED(*value && !*end, 1217);
  return set(t, name, number);
}

int32_t MSK_putcallbackfunc(Task *t, Progress progress, void *handle) {
  enter(t)->progress = progress, t->progress_handle = handle;
  DONE;
}

int32_t MSK_linkfunctotaskstream(Task *t, int32_t which, void *handle, Stream stream) {
  enter(t)->stream = stream, t->stream_handle = handle;
  NEED(which == STREAM_LOG, 1200);
  DONE;
}

int32_t MSK_putobjsense(Task *t, int32_t sense) {
  enter(t);
  NEED(sense == MINIMIZE, 1200);
  DONE;
}

int32_t MSK_appendcons(Task *t, int32_t count) {
  enter(t);
  NEED(count >= 0, 1200);
  t->cons += count, t->rhs = realloc(t->rhs, (t->cons + 1) * sizeof(double));
  DONE;
}

int32_t MSK_appendvars(Task *t, int32_t count) {
  enter(t)->vars += count;
  NEED(count >= 0, 1200);
  DONE;
}

int32_t MSK_appendbarvars(Task *t, int32_t count, const int32_t *orders) {
  enter(t)->orders = realloc(t->orders, (t->bars + count + 1) * sizeof(int));
  EACH(i, count) {
    NEED(orders[i] > 0, 1200);
    t->orders[t->bars++] = orders[i];
  }
  DONE;
}

/* Only the standard form is solved: equations, over nonnegative variables. */
int32_t MSK_putconboundslice(Task *t, int32_t first, int32_t end, const int32_t *keys, const double *lower, const double *upper) {
  enter(t);
  NEED(0 <= first && first <= end && end <= t->cons, 1200);
  EACH(i, end - first) {
    NEED(keys[i] == BK_FX && lower[i] == upper[i] && fabs(lower[i]) < 1e16, 1200);
    t->rhs[first + i] = lower[i], t->bounded_cons++;
  }
  DONE;
}

int32_t MSK_putvarboundslice(Task *t, int32_t first, int32_t end, const int32_t *keys, const double *lower, const double *upper) {
  enter(t);
  NEED(0 <= first && first <= end && end <= t->vars, 1200);
  EACH(i, end - first) {
    NEED(keys[i] == BK_LO && lower[i] == 0 && upper[i] >= 1e16, 1200);
    t->bounded_vars++;
  }
  DONE;
}

static int32_t put(Task *t, int64_t count, const int32_t *cons, const int32_t *bars, const int32_t *rows, const int32_t *cols, const double *values) {
  enter(t);
  NEED(0 <= count && count < 1 << 24, 1200);
  t->element = realloc(t->element, (t->elements + count + 1) * sizeof(Element));
  EACH(i, count) {
    Element e = {cons ? cons[i] : -1, bars ? bars[i] : -1, rows[i], cols[i], values[i]};
    NEED(!cons || (0 <= e.con && e.con < t->cons), 1200);
    NEED(!bars || (0 <= e.bar && e.bar < t->bars), 1200);
    NEED(e.row >= e.col, 3942);
    NEED(e.col >= 0 && e.row < (bars ? t->orders[e.bar] : t->vars), 1200);
    NEED(fabs(e.value) < 1e20, 1200);
    if (!bars || fabs(e.value) >= parameter(t, "MSK_DPAR_DATA_SYM_MAT_TOL")) t->element[t->elements++] = e;
  }
  DONE;
}

int32_t MSK_putclist(Task *t, int32_t count, const int32_t *vars, const double *values) {
  return put(t, count, NULL, NULL, vars, vars, values);
}

int32_t MSK_putaijlist64(Task *t, int64_t count, const int32_t *cons, const int32_t *vars, const double *values) {
  return put(t, count, cons, NULL, vars, vars, values);
}

int32_t MSK_putbarcblocktriplet(Task *t, int64_t count, const int32_t *bars, const int32_t *rows, const int32_t *cols, const double *values) {
  return put(t, count, NULL, bars, rows, cols, values);
}

int32_t MSK_putbarablocktriplet(Task *t, int64_t count, const int32_t *cons, const int32_t *bars, const int32_t *rows, const int32_t *cols, const double *values) {
  return put(t, count, cons, bars, rows, cols, values);
}

/* assemble puts the scalars first, as blocks of order 1. It fails on a repeated element. */
static int assemble(Task *t) {
  Solver *v = &t->v;
  v->m = t->cons, v->blocks = t->vars + t->bars;
  v->order = calloc(v->blocks + 1, sizeof(int)), v->start = calloc(v->blocks + 1, sizeof(int));
  EACH(k, v->blocks) {
    int n = v->order[k] = k < t->vars ? 1 : t->orders[k - t->vars];
    v->start[k] = v->size, v->size += n * n;
  }
  v->a = reals((size_t)(v->m + 1) * v->size), v->b = reals(v->m);
  EACH(i, v->m) v->b[i] = t->rhs[i];
  EACH(i, t->elements) {
    Element e = t->element[i];
    int k = e.bar < 0 ? e.row : t->vars + e.bar, n = v->order[k];
    real *block = matrix(v, e.con < 0 ? v->m : e.con) + v->start[k];
    if (e.bar < 0) e.row = e.col = 0;
    if (block[e.row * n + e.col] != 0) return 0;
    block[e.row * n + e.col] = block[e.col * n + e.row] = e.con < 0 ? -e.value : e.value;
  }
  return 1;
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

static void *iterate(void *task) {
  Task *t = task;
  char line[256];
  double start = seconds(), limit = parameter(t, "MSK_DPAR_OPTIMIZER_MAX_TIME");
  EACH(i, COUNT(parameters)) if (t->stream && t->values[i] != parameters[i].initial)
    snprintf(line, sizeof line, "%s %g\n", parameters[i].name, t->values[i]), t->stream(t->stream_handle, line);
  if (t->progress && t->progress(t, t->progress_handle, 0, NULL, NULL, NULL)) t->termination = 100007;
  t->status = parameter(t, "MSK_IPAR_STAND_IN_CLAIM");
  while (!t->termination && !t->status) {
    int32_t integers[32] = {0};
    double doubles[1] = {0};
    int64_t longs[1] = {0};
    EACH(i, COUNT(integers)) integers[i] = i == ITERATION_ITEM ? t->iterations : 1 << 20;
    if (t->stream) snprintf(line, sizeof line, "iteration %d\n", t->iterations), t->stream(t->stream_handle, line);
    if (t->progress && t->progress(t, t->progress_handle, 90, doubles, integers, longs)) t->termination = 100007;
    else if ((t->status = judge(&t->v, parameter(t, "MSK_DPAR_INTPNT_CO_TOL_PFEAS"), parameter(t, "MSK_DPAR_INTPNT_CO_TOL_DFEAS"),
                                parameter(t, "MSK_DPAR_INTPNT_CO_TOL_REL_GAP")))) break;
    else if (t->iterations >= parameter(t, "MSK_IPAR_INTPNT_MAX_ITERATIONS")) t->termination = 100000;
    else if (limit >= 0 && seconds() - start > limit) t->termination = 100001;
    else if (t->iterations >= 200 || !step(&t->v)) t->termination = 100006;
    else t->iterations++;
  }
  return NULL;
}

int32_t MSK_optimizetrm(Task *t, int32_t *termination) {
  int license = MSK_checkoutlicense(enter(t)->env, 0);
  if (!license && t->bars) license = MSK_checkoutlicense(t->env, 1);
  if (license) return leave(t, license, "");
  require(!t->v.a, "one solve for each task");
  NEED(t->bounded_cons == t->cons && t->bounded_vars == t->vars, 1200);
  NEED(assemble(t), 3944);
  begin(&t->v);
  if (parameter(t, "MSK_IPAR_NUM_THREADS") == 1) iterate(t);
  else { /* Callbacks then come from a thread that the caller has never seen. */
    pthread_t thread;
    require(!pthread_create(&thread, NULL, iterate, t) && !pthread_join(thread, NULL), "a thread can start");
  }
  t->solved = t->status >= 0, *termination = t->termination;
  DONE;
}

int32_t MSK_getnaintinf(Task *t, const char *name, int32_t *value) {
  *value = enter(t)->iterations;
  NEED(!strcmp(name, "MSK_IINF_INTPNT_ITER"), 1200);
  DONE;
}

int32_t MSK_getsolsta(Task *t, int32_t solution, int32_t *status) {
  enter(t);
  NEED(solution == SOL_ITR && t->solved, 22000);
  *status = t->status + SHIFT;
  DONE;
}

/* unit divides a solution by tau. A ray has no set length, and its other side is NaN. */
static real unit(const Task *t, int ray) {
  if (t->status != PRIMAL_INFEASIBLE && t->status != DUAL_INFEASIBLE) return 1 / t->v.y[t->v.m];
  return t->status == ray ? 3 : NAN;
}

static int32_t get(Task *t, int32_t solution, int count, const real *from, int ray, double *to) {
  NEED(solution == SOL_ITR && t->solved, 22000);
  EACH(i, count) to[i] = from[i] * unit(t, ray);
  DONE;
}

int32_t MSK_getxx(Task *t, int32_t solution, double *to) { return enter(t), get(t, solution, t->vars, t->v.x, DUAL_INFEASIBLE, to); }
int32_t MSK_getslx(Task *t, int32_t solution, double *to) { return enter(t), get(t, solution, t->vars, t->v.s, PRIMAL_INFEASIBLE, to); }
int32_t MSK_gety(Task *t, int32_t solution, double *to) { return enter(t), get(t, solution, t->cons, t->v.y, PRIMAL_INFEASIBLE, to); }

/* A matrix comes back as its lower triangle, column by column. */
static int32_t get_bar(Task *t, int32_t solution, int32_t bar, const real *from, int ray, double *to) {
  NEED(solution == SOL_ITR && t->solved, 22000);
  NEED(0 <= bar && bar < t->bars, 1200);
  int n = t->orders[bar];
  from += t->v.start[t->vars + bar];
  EACH(col, n) for (int row = col; row < n; row++) *to++ = from[row * n + col] * unit(t, ray);
  DONE;
}

int32_t MSK_getbarxj(Task *t, int32_t solution, int32_t bar, double *to) { return enter(t), get_bar(t, solution, bar, t->v.x, DUAL_INFEASIBLE, to); }
int32_t MSK_getbarsj(Task *t, int32_t solution, int32_t bar, double *to) { return enter(t), get_bar(t, solution, bar, t->v.s, PRIMAL_INFEASIBLE, to); }
