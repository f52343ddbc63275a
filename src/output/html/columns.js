// The columns of a tree: their cells, and sorting by them.

const allColumns = [
  {key: 'dev', format: String},
  {key: 'calls', format: formatCount},
  {key: 'total', format: formatTime, title: `${run.side} total`},
  {key: 'busy', format: formatTime},
  {key: 'share', format: formatPercent},
  {key: 'min', format: formatTime},
  {key: 'median', format: formatTime},
  {key: 'mean', format: formatTime},
  {key: 'p95', format: formatTime},
  {key: 'max', format: formatTime},
  {key: 'first', format: formatTime},
  {key: 'warmUp', format: formatTime, title: 'warm-up'},
  {key: 'host', format: formatTime},
  {key: 'imbalance', format: formatPercent},
];

const listUsedColumns = treeRoot =>
    allColumns.filter(({key}) => treeRoot.descendants.some(entry => entry[key] !== undefined));

/** The cell of a total has a bar without warm-up, whose full width is `maxTotal`. */
function createValueCell(entry, {key, format}, maxTotal) {
  const qualifiedValue = entry[key];
  if (qualifiedValue === undefined) {
    const text = key !== 'total' ? '' : entry.kind === 'host' ? '(host)' : '-';
    return createElement('div', {role: 'gridcell', class: 'faint'}, text);
  }
  return createElement(
      'div', {
        role: 'gridcell',
        class: `${key === 'total' ? key : ''} ${
            getQualifier(qualifiedValue) === '≤' ? 'warning' : ''}`,
        style: key === 'total' ?
            `--bar-width:${100 * (getValue(qualifiedValue) - (entry.warmUp ?? 0)) / maxTotal}%` :
            undefined,
      },
      format(qualifiedValue));
}

const initialOrder = {
  key: 'index',
  sign: 1
};

/** Cycles through the default direction of the column `key`, the reverse, and the initial order. */
function getNextOrder(order, key) {
  const defaultSign = key === 'name' ? 1 : -1;
  if (order.key !== key) return {key, sign: defaultSign};
  return order.sign === defaultSign ? {key, sign: -defaultSign} : initialOrder;
}

/** Sorts siblings. Entries with no value in the column come last. */
function sortTree(treeRoot, {key, sign}) {
  const ascending =
      key === 'name' ? new Intl.Collator('en', {numeric: true}).compare : (a, b) => a - b;
  const getSortValue = entry => key === 'name' ? getLabel(entry) : getValue(entry[key]);
  const compare = (a, b) => {
    const x = getSortValue(a), y = getSortValue(b);
    if (x === undefined || y === undefined) return (x === undefined) - (y === undefined);
    return sign * ascending(x, y) || a.index - b.index;
  };
  for (const entry of [treeRoot, ...treeRoot.descendants]) entry.children.sort(compare);
}
