// Parses the page's data into two trees of entries, and tracks the selected entry. `root` has the
// regions and their operations. `kernelRoot` has each kernel, and below it the regions that launch
// it.

const run = JSON.parse(getElement('run').textContent);
const lines = [...document.querySelectorAll('.entries')].flatMap(
    block => block.textContent.split('\n').slice(0, -1));
const createRoot = () => ({name: 'all', children: [], depth: -1, open: true});
const root = createRoot(), kernelRoot = createRoot();
/** Begins with the profile's regions, in their order. */
const entries = [];

function addEntry(members, parent) {
  const entry = Object.assign(members, {index: entries.length, children: [], parent});
  entries.push(entry);
  parent?.children.push(entry);
  return entry;
}

/** Returns the entries from the outermost one down to `entry`, inclusive. */
function getAncestorPath(entry) {
  const path = [];
  for (; entry.parent; entry = entry.parent) path.push(entry);
  return path.reverse();
}

const formatPath = entry => getAncestorPath(entry).map(ancestor => ancestor.name).join(' / ');

/** Returns the descendants of `treeRoot`, with parents before their children. */
function listDescendants(treeRoot) {
  const descendants = [...treeRoot.children];
  for (const entry of descendants) {
    for (const child of entry.children) descendants.push(child);
  }
  return descendants;
}

function parseEntries() {
  const parentIndices = [];
  for (let line = 0; line < lines.length; line += 2) {
    const members = JSON.parse(lines[line]);
    parentIndices.push(members.parent);
    addEntry(members).detailsLine = line + 1;
  }
  for (const entry of entries) {
    entry.parent = entries[parentIndices[entry.index]] ?? root;
    entry.parent.children.push(entry);
  }
}

function addRemainders() {
  for (const entry of entries.filter(({outside, idle}) => outside ?? idle)) {
    if (entry.outside)
      addEntry({...entry.outside, name: '(outside children)', kind: 'remainder'}, entry);
    if (entry.idle) addEntry({...entry.idle, name: '(idle)', kind: 'remainder idle'}, entry);
  }
}

function addKernels() {
  const launches = entries.filter(entry => entry.kernel !== undefined);
  const kernels =
      (run.kernels ?? []).map(kernel => addEntry({...kernel, kind: 'kernel'}, kernelRoot));
  // The order of the indices is the initial order of the rows.
  for (const entry of launches.sort((a, b) => b.total - a.total)) {
    const kernel = kernels[entry.kernel];
    Object.assign(entry, {name: kernel.name, label: kernel.label});
    const {calls, total, min, mean, max, detailsLine, parent} = entry;
    const share = kernel.total > 0 ? total / kernel.total : undefined;
    addEntry(
        {
          name: formatPath(parent),
          dev: parent.dev,
          calls,
          total,
          share,
          min,
          mean,
          max,
          detailsLine
        },
        kernel);
  }
}

/**
 * Sets each entry's `weight`: its time, or for a host region, which has none, that of its
 * children.
 */
function computeWeights(treeRoot, includesWarmUp) {
  for (const entry of [treeRoot, ...treeRoot.descendants].reverse()) {
    entry.childrenWeight = entry.children.reduce((sum, child) => sum + child.weight, 0);
    const total = getValue(entry.total), excluded = includesWarmUp ? 0 : entry.warmUp ?? 0;
    entry.weight = total ? Math.max(total - excluded, 0) : entry.childrenWeight;
  }
}

parseEntries();
addRemainders();
addKernels();
for (const treeRoot of [root, kernelRoot]) {
  treeRoot.descendants = listDescendants(treeRoot);
  for (const entry of treeRoot.descendants) entry.depth = entry.parent.depth + 1;
  computeWeights(treeRoot, true);
  treeRoot.totalWeight = treeRoot.weight;
  computeWeights(treeRoot, false);
  treeRoot.steadyWeight = treeRoot.weight;
}

const getTreeRoot = entry => getAncestorPath(entry)[0].parent;

const parseDetails = entry => JSON.parse(lines[entry.detailsLine] ?? '{}');

const selection = {
  entry: undefined,
  listeners: []
};

function setSelection(entry) {
  selection.entry = entry;
  for (const listener of selection.listeners) listener(entry);
}

/** Does nothing for a root or for no entry, so that keys stop at the ends of a tree. */
function selectEntry(entry) {
  if (entry?.parent) setSelection(entry);
}
