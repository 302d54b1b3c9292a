/* Plans of the layer share repencil's plans and buffers, which must hold however a program makes, runs and
   destroys them. It is linked without FFTW. With the argument "threads", MPI allows calls from several
   threads. With "spawn", one rank works with others that it starts. */
#include <complex.h>
#include <fftw3-mpi.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank, failures;
static MPI_Comm team; /* The ranks that the next plan is for. */

#define EXPECT(holds) \
  ((holds) ? 0 : (++failures, fprintf(stderr, "rank %d, line %d failed\n", rank, __LINE__)))

/* A transform in place of a square array. */
typedef struct {
  ptrdiff_t n, rows, first;
  int sign;
  fftw_complex* data;
  fftw_plan plan;
} Job;

static Job make(ptrdiff_t n, int sign, unsigned flags) {
  Job job = {n, 0, 0, sign, NULL, NULL};
  job.data = malloc(fftw_mpi_local_size_2d(n, n, team, &job.rows, &job.first) * sizeof *job.data);
  MPI_Comm comm; /* A plan must outlive the communicator that it was made with. */
  MPI_Comm_dup(team, &comm);
  job.plan = fftw_mpi_plan_dft_2d(n, n, job.data, job.data, comm, sign, flags);
  MPI_Comm_free(&comm);
  return job;
}

static void destroy(Job* job) {
  fftw_destroy_plan(job->plan);
  free(job->data);
}

/* A single 1 at (shift, 1) becomes a plane wave. */
static int transforms_rightly(const Job* job, ptrdiff_t shift) {
  const ptrdiff_t n = job->n;
  for (ptrdiff_t i = 0; i < job->rows * n; ++i) job->data[i] = job->first * n + i == shift % n * n + 1;
  fftw_execute(job->plan);
  int right = 1;
  for (ptrdiff_t i = 0; i < job->rows * n; ++i) {
    const double turns = (double)(((job->first + i / n) * shift + i) % n) / (double)n;
    right &= cabs(job->data[i] - cexp(job->sign * 2 * acos(-1) * turns * I)) < 1e-12;
  }
  return right;
}

static void plans_of_several_sizes_alternate(void) {
  Job jobs[] = {make(30, FFTW_FORWARD, FFTW_MEASURE), make(64, FFTW_FORWARD, FFTW_ESTIMATE),
                make(30, FFTW_BACKWARD, FFTW_ESTIMATE), make(7, FFTW_BACKWARD, FFTW_MEASURE)};
  for (int turn = 0; turn < 200; ++turn) EXPECT(transforms_rightly(&jobs[turn * 7 / 3 % 4], turn));
  for (int i = 0; i < 4; ++i) destroy(&jobs[(i + rank) % 4]);
}

static void ranks_destroy_at_different_times(void) {
  Job early = make(20, FFTW_FORWARD, FFTW_MEASURE);
  for (ptrdiff_t n = 8; n < 14; ++n) { /* After these, the layer no longer keeps the first. */
    Job other = make(n, FFTW_FORWARD, FFTW_MEASURE);
    destroy(&other);
  }
  if (rank == 0) destroy(&early);
  Job late = make(20, FFTW_BACKWARD, FFTW_MEASURE);
  EXPECT(transforms_rightly(&late, 3));
  if (rank != 0) destroy(&early);
  EXPECT(transforms_rightly(&late, 4));
  destroy(&late);
}

static void* run_often(void* job) {
  int right = 1;
  for (int turn = 0; turn < 40; ++turn) {
    if ((turn + rank + ((Job*)job)->sign) % 3 == 0)
      usleep(200); /* The ranks see the threads in different orders. */
    right &= transforms_rightly(job, turn);
  }
  return right ? job : NULL;
}

static void threads_run_plans_at_once(void) {
  Job jobs[] = {make(24, FFTW_FORWARD, FFTW_ESTIMATE), make(24, FFTW_BACKWARD, FFTW_ESTIMATE),
                make(18, FFTW_FORWARD, FFTW_ESTIMATE)};
  pthread_t threads[3];
  for (int i = 0; i < 3; ++i) pthread_create(&threads[i], NULL, run_often, &jobs[i]);
  for (int i = 0; i < 3; ++i) {
    void* result = NULL;
    pthread_join(threads[i], &result);
    EXPECT(result != NULL);
  }
  for (int i = 0; i < 3; ++i) destroy(&jobs[i]);
}

static int has_plan(ptrdiff_t n, unsigned flags) {
  Job job = make(n, FFTW_FORWARD, flags);
  const int found = job.plan != NULL;
  destroy(&job);
  return found;
}

/* The parent has two teams, each with a child of its own. Neither child is in its MPI_COMM_WORLD. */
static void spawned_ranks_are_told_apart(char** argv) {
  MPI_Comm parent, links[2], teams[2];
  MPI_Comm_get_parent(&parent);
  const int count = parent == MPI_COMM_NULL ? 2 : 1;
  for (int i = 0; i < count; ++i) {
    links[i] = parent;
    if (parent == MPI_COMM_NULL)
      MPI_Comm_spawn(argv[0], argv + 1, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &links[i], MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(links[i], parent != MPI_COMM_NULL, &teams[i]);
  }
  Job jobs[4];
  for (int i = 0; i < 2 * count; ++i) {
    team = teams[i % count];
    jobs[i] = make(32, FFTW_FORWARD, FFTW_MEASURE);
  }
  for (int i = 0; i < 2 * count; ++i) EXPECT(transforms_rightly(&jobs[i], 3));
  for (int i = 0; i < 2 * count; ++i) destroy(&jobs[i]);
  for (int i = 0; i < count; ++i) {
    MPI_Comm_free(&teams[i]);
    MPI_Comm_disconnect(&links[i]);
  }
}

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "";
  const int wanted = strcmp(mode, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED;
  int provided = 0;
  MPI_Init_thread(&argc, &argv, wanted, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  team = MPI_COMM_WORLD;
  fftw_mpi_init();
  if (strcmp(mode, "spawn") == 0) {
    spawned_ranks_are_told_apart(argv);
    MPI_Finalize();
    return failures > 0;
  }
  plans_of_several_sizes_alternate();
  ranks_destroy_at_different_times();
  if (wanted == MPI_THREAD_MULTIPLE) EXPECT(provided == wanted);
  if (provided == MPI_THREAD_MULTIPLE) threads_run_plans_at_once();
  EXPECT(!has_plan(rank == 0 ? 16 : 17, FFTW_ESTIMATE));
  EXPECT(has_plan(30, FFTW_WISDOM_ONLY) && !has_plan(30, FFTW_WISDOM_ONLY | FFTW_PATIENT) &&
         !has_plan(31, FFTW_WISDOM_ONLY));

  Job last = make(40, FFTW_FORWARD, FFTW_ESTIMATE);
  EXPECT(transforms_rightly(&last, 5));
  MPI_Finalize();
  destroy(&last);
  fftw_mpi_cleanup();
  return failures > 0;
}
