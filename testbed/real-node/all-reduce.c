// Stands in for nccl-tests' all_reduce_perf. It takes the same flags and prints the same table, but sums in host
// memory with MPI_Allreduce. With HANG_AFTER_ROWS=N, the last rank stops taking part after N rows.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct peer {
  int pid;
  char host[256];
};

struct timing {
  double microseconds, algbw, busbw;
  long wrong;
};

static int rank, ranks;

// Returns a flag's numeric value, which may end in K, M or G.
static long flag(int argc, char **argv, const char *name, long fallback) {
  for (int i = argc - 2; i > 0; i--) {
    if (strcmp(argv[i], name) != 0) continue;
    char *unit;
    long value = strtol(argv[i + 1], &unit, 10);
    return value << (*unit == 'K' ? 10 : *unit == 'M' ? 20 : *unit == 'G' ? 30 : 0);
  }
  return fallback;
}

static void print_devices(void) {
  struct peer self = {.pid = getpid()}, *all = calloc(ranks, sizeof self);
  gethostname(self.host, sizeof self.host - 1);
  MPI_Gather(&self, sizeof self, MPI_BYTE, all, sizeof self, MPI_BYTE, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("#\n# Using devices\n");
  for (int i = 0, device = 0; rank == 0 && i < ranks; i++) {
    device = i > 0 && strcmp(all[i].host, all[i - 1].host) == 0 ? device + 1 : 0;
    printf("#  Rank %2d Group  0 Pid %6d on %s device %2d [0x%02x] Host memory\n", i, all[i].pid, all[i].host, device, device);
  }
  free(all);
}

static struct timing measure(long count, long iterations, int in_place) {
  float *sent = malloc(count * sizeof(float)), *sums = malloc(count * sizeof(float));
  struct timing result = {0};
  double seconds = 0;
  for (long iteration = 0; iteration < iterations; iteration++) {
    for (long i = 0; i < count; i++) sent[i] = sums[i] = rank + 1;
    double start = MPI_Wtime();
    MPI_Allreduce(in_place ? MPI_IN_PLACE : sent, sums, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    seconds += (MPI_Wtime() - start) / iterations;
    for (long i = 0; i < count; i++) result.wrong += sums[i] != ranks * (ranks + 1) / 2;
  }
  MPI_Allreduce(MPI_IN_PLACE, &result.wrong, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  result.microseconds = seconds * 1e6;
  result.algbw = count * sizeof(float) / seconds / 1e9;
  result.busbw = result.algbw * 2 * (ranks - 1) / ranks;
  free(sent);
  free(sums);
  return result;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  setvbuf(stdout, NULL, _IOLBF, 0);
  long first = flag(argc, argv, "-b", 1 << 20), last = flag(argc, argv, "-e", 1 << 20);
  long factor = flag(argc, argv, "-f", 2), iterations = flag(argc, argv, "-n", 20);
  const char *hang = getenv("HANG_AFTER_ROWS");

  if (rank == 0)
    printf("# nThread 1 nGpus 1 minBytes %ld maxBytes %ld step: %ld(factor) warmup iters: 0 iters: %ld agg iters: 1 "
           "validation: 1 graph: 0\n", first, last, factor, iterations);
  print_devices();
  if (rank == 0)
    printf("#\n#%74s%31s\n"
           "#       size         count      type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong\n"
           "#        (B)    (elements)                               (us)  (GB/s)  (GB/s)            (us)  (GB/s)  (GB/s)\n",
           "out-of-place", "in-place");

  long rows = 0, wrong = 0;
  double total = 0;
  for (long size = first; size <= last; size *= factor, rows++) {
    if (hang && rows == atoi(hang) && rank == ranks - 1) pause();
    long count = size / sizeof(float);
    struct timing apart = measure(count, iterations, 0), within = measure(count, iterations, 1);
    wrong += apart.wrong + within.wrong;
    total += apart.busbw + within.busbw;
    // Emulated processors are too slow for the usual two decimals.
    if (rank == 0)
      printf("%12ld  %12ld     float     sum      -1  %7.0f %7.5f %7.5f %6ld  %7.0f %7.5f %7.5f %6ld\n", size, count,
             apart.microseconds, apart.algbw, apart.busbw, apart.wrong, within.microseconds, within.algbw, within.busbw,
             within.wrong);
  }
  if (rank == 0)
    printf("# Out of bounds values : %ld %s\n# Avg bus bandwidth    : %.5f\n#\n", wrong, wrong ? "FAILED" : "OK", total / rows / 2);
  MPI_Finalize();
  return wrong != 0;
}
