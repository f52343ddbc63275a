#include "matrix.hpp"

#include <algorithm>
#include <cstddef>
#include <random>
#include <tuple>

namespace {

using entry = std::tuple<int, int, float>;

std::vector<entry> list_entries(const csr_matrix& matrix) {
  std::vector<entry> entries;
  std::size_t row = 0;
  for (std::size_t i = 0; i < matrix.values.size(); ++i) {
    while (static_cast<std::size_t>(matrix.offsets[row + 1]) <= i) ++row;
    entries.emplace_back(static_cast<int>(row), matrix.columns[i], matrix.values[i]);
  }
  return entries;
}

}  // namespace

csr_matrix make_random_matrix(int size) {
  std::minstd_rand rng;
  std::uniform_int_distribution<int> row_length{0, 31};
  std::uniform_int_distribution<int> column_gap{1, std::max(1, size / 32)};
  std::uniform_real_distribution<float> value{1, 2};
  csr_matrix matrix{{0}, {}, {}};
  for (int row = 0; row < size; ++row) {
    int column = column_gap(rng) - 1;
    for (int remaining = row_length(rng); remaining > 0 && column < size;
         --remaining, column += column_gap(rng)) {
      matrix.columns.push_back(column);
      matrix.values.push_back(value(rng));
    }
    matrix.offsets.push_back(static_cast<int>(matrix.values.size()));
  }
  return matrix;
}

coo_matrix make_shuffled_coo(const csr_matrix& matrix) {
  std::vector<entry> entries = list_entries(matrix);
  std::shuffle(entries.begin(), entries.end(), std::minstd_rand{});
  coo_matrix result{static_cast<int>(matrix.offsets.size()) - 1, {}, {}, {}};
  for (const auto& [row, column, value] : entries) {
    result.rows.push_back(row);
    result.columns.push_back(column);
    result.values.push_back(value);
  }
  return result;
}

bool operator==(const csr_matrix& a, const csr_matrix& b) {
  return a.offsets == b.offsets && a.columns == b.columns && a.values == b.values;
}
