// The filter of a tree, which matches names and paths.

/** A path is written "a/b" in findings and "a / b" in the details. */
const normalizePath = text => text.toLowerCase().replace(/\s*\/\s*/g, '/');

/**
 * Sets `filteredOut` on the entries of a tree, except for those that match `text`, their ancestors
 * and their descendants, and expands the ancestors. Without `text`, it is set on folded ranges
 * unless `showsFolded` is true.
 */
function filterTree(treeRoot, text, showsFolded) {
  const query = normalizePath(text.trim());
  for (const entry of treeRoot.descendants) {
    if (!query) {
      entry.filteredOut = Boolean(entry.folded) && !showsFolded;
      continue;
    }
    // A match that ends in this name begins at most `query.length - 1` characters before it.
    const path = (entry.parent.pathEnd ?? '') + normalizePath(entry.name);
    entry.pathEnd = query.length > 1 ? `${path}/`.slice(1 - query.length) : '';
    const matches = path.includes(query) || normalizePath(entry.label ?? '').includes(query);
    entry.inMatch = matches || entry.parent.inMatch;
    entry.filteredOut = !entry.inMatch;
    for (let ancestor = entry.parent; matches && ancestor.parent; ancestor = ancestor.parent)
      Object.assign(ancestor, {open: true, filteredOut: false});
  }
}
