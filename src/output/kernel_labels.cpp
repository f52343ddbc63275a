#include "output/kernel_labels.hpp"

#include "output/name_shortening.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace gputime::output {
namespace {

/// The words of a name, each with the punctuation that follows it.
using word_list = std::vector<std::string_view>;

/// An identifier wider than `max_word_width` is split at its underscores, as cuBLAS's names need.
word_list split_into_words(std::string_view name, std::size_t max_word_width) {
  constexpr std::string_view punctuation = " <>(){}[],:*&#";
  word_list words;
  while (!name.empty()) {
    const std::size_t identifier_size = std::min(name.find_first_of(punctuation), name.size());
    std::size_t size = std::min(name.find_first_not_of(punctuation, identifier_size), name.size());
    std::string_view word = name.substr(0, size);
    name.remove_prefix(size);
    for (; !word.empty(); word.remove_prefix(size)) {
      const std::size_t underscore =
          identifier_size > max_word_width ? word.find('_') : std::string_view::npos;
      size = std::min(underscore, word.size() - 1) + 1;
      words.push_back(word.substr(0, size));
    }
  }
  return words;
}

/// A trie of the names' words, which shows where a name diverges from those that resemble it.
class word_trie {
 public:
  void insert(const word_list& words) {
    std::size_t node = 0;
    for (const std::string_view word : words) {
      const auto [edge, is_new] = edges_.try_emplace({node, word}, child_counts_.size());
      if (is_new) {
        ++child_counts_[node];
        child_counts_.push_back(0);
      }
      node = edge->second;
      ++occurrence_counts_[word];
    }
  }

  /// @return The indices of the `words` at which another name with the same prefix differs.
  [[nodiscard]] std::vector<std::size_t> find_branches(const word_list& words) const {
    std::vector<std::size_t> indices;
    for (std::size_t i = 0, node = 0; i < words.size(); node = edges_.at({node, words[i++]})) {
      if (child_counts_[node] > 1) indices.push_back(i);
    }
    return indices;
  }

  /// @return The index of the first of the least common `words`, which tends to name the functor of
  /// a generic kernel. Numbers and short keywords are not considered.
  [[nodiscard]] std::size_t find_rarest_word(const word_list& words) const {
    constexpr std::size_t min_word_size = 10;
    const auto rarest = std::ranges::min_element(words, {}, [&](std::string_view word) {
      return std::pair{word.size() < min_word_size, occurrence_counts_.at(word)};
    });
    return static_cast<std::size_t>(rarest - words.begin());
  }

 private:
  std::map<std::pair<std::size_t, std::string_view>, std::size_t> edges_;
  std::vector<std::size_t> child_counts_{0};  ///< By node; node 0 is the root.
  std::unordered_map<std::string_view, std::size_t> occurrence_counts_;
};

/// Joins the words whose `is_kept` is set, with an ellipsis for each run of the others.
std::string join_kept_words(const word_list& words, const std::vector<bool>& is_kept) {
  std::string label;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (is_kept[i]) {
      label += words[i];
    } else if (i == 0 || is_kept[i - 1]) {
      label += "…";
    }
  }
  return label;
}

std::string select_words(const word_list& words, const word_trie& trie, std::size_t width) {
  std::vector<bool> is_kept(words.size());
  const auto try_keep = [&](std::size_t index) {
    if (is_kept[index]) return true;
    is_kept[index] = true;
    const bool fits = support::get_display_width(join_kept_words(words, is_kept)) <= width;
    is_kept[index] = fits;
    return fits;
  };
  const std::vector<std::size_t> branches = trie.find_branches(words);
  // The last branch distinguishes the name from the most similar one.
  if (!branches.empty() && !try_keep(branches.back())) return "";
  if (!try_keep(0) && branches.empty()) return "";
  try_keep(trie.find_rarest_word(words));
  for (const std::size_t index : branches | std::views::reverse) try_keep(index);
  for (std::size_t index = 0; index < words.size() && try_keep(index);) ++index;
  return join_kept_words(words, is_kept);
}

}  // namespace

std::vector<std::string> make_kernel_labels(const std::vector<std::string>& names,
                                            std::size_t width) {
  const std::vector<std::string> unqualified_names = remove_namespaces(names, width);
  word_trie trie;
  std::vector<word_list> words_by_name;
  words_by_name.reserve(names.size());
  for (const std::string& name : unqualified_names)
    trie.insert(words_by_name.emplace_back(split_into_words(name, 2 * width / 3)));

  std::vector<std::string> labels = unqualified_names;
  std::unordered_map<std::string, int> label_counts;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (support::get_display_width(labels[i]) > width)
      labels[i] = select_words(words_by_name[i], trie, width);
    ++label_counts[labels[i]];
  }
  // Where whole words give no unique label, characters are elided instead.
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i].empty() || label_counts[labels[i]] > 1) labels[i] = unqualified_names[i];
  }
  return shorten_names(labels, width);
}

}  // namespace gputime::output
