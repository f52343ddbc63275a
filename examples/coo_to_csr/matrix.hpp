// Square sparse matrices on the host.
#pragma once

#include <vector>

struct coo_matrix {
  int size = 0;
  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<float> values;
};

struct csr_matrix {
  std::vector<int> offsets;
  std::vector<int> columns;
  std::vector<float> values;
};

/// Returns a `size` by `size` matrix with up to 31 distinct entries per row and sorted columns. The
/// result is the same on every call.
csr_matrix make_random_matrix(int size);

/// Returns the entries of `matrix` in random order.
coo_matrix make_shuffled_coo(const csr_matrix& matrix);

bool operator==(const csr_matrix& a, const csr_matrix& b);

struct conversion_results {
  csr_matrix gputime_result;
  csr_matrix cusparse_result;
};

/// Converts `input` with gputime and with cuSPARSE, on the calling thread's current device.
conversion_results convert_on_gpu(const coo_matrix& input);
