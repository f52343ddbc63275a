// Uses the library from C, with no CUDA runtime in the link.
#include <gputime/gputime.h>

int main(void) {
  return gputime_begin("from_c", NULL) || gputime_end("from_c") || gputime_write("stdout");
}
