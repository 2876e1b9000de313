// Preloaded into Wine's server, which has one thread. If a program closes a pipe while another of its threads ends a flush
// or a read of it, the server reads the pipe after freeing it, and crashes if that memory has been used again by then.
// So each block is freed only after 65,536 others.
void __libc_free(void *block);

static void *waiting[65536];
static unsigned short oldest;

void free(void *block) {
  __libc_free(waiting[oldest]);
  waiting[oldest++] = block;
}
