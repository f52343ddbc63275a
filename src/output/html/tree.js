// The tree of regions or of kernels. It is virtualized: only the rows in view have DOM elements.

/** Expands the entries with the most time, while the tree has at most `maxRowCount` rows. */
function expandLargestEntries(treeRoot, maxRowCount) {
  const listRows = entry => entry.children.filter(child => !child.folded);
  const candidates = listRows(treeRoot);
  let remainingRowCount = maxRowCount - candidates.length;
  while (remainingRowCount > 0 && candidates.length > 0) {
    const entry = candidates.sort((a, b) => a.weight - b.weight).pop(), rows = listRows(entry);
    if (rows.length > remainingRowCount) break;
    entry.open = rows.length > 0;
    remainingRowCount -= rows.length;
    candidates.push(...rows);
  }
}

/** Returns a function that clears the filter, and returns whether it had any text. */
function initializeTree() {
  const rowHeight = 30, renderedRowCount = 24, pageRowCount = 15;
  const tree = getElement('tree'), filter = getElement('filter'),
        showFolded = getElement('show-folded');
  const tabs =
      new Map([[root, getElement('regions-tab')], [kernelRoot, getElement('kernels-tab')]]);
  let shownRoot = root;
  let visibleEntries = [];

  function createRow(entry, position) {
    const toggle = createElement('span', {class: 'toggle'});
    const name = createElement(
        'div', {
          role: 'rowheader',
          class: 'name',
          title: entry.name,
          style: `padding-left:min(${14 * entry.depth}px,150px)`
        },
        toggle, ...(entry.marks ? [createElement('b', {}, entry.marks)] : []),
        createElement('span', {class: 'label'}, getLabel(entry)));
    const row = createElement(
        'div', {
          id: `row-${entry.index}`,
          role: 'row',
          class: entry.kind,
          style: `top:${position * rowHeight}px`,
          'aria-rowindex': position + 2,
          'aria-level': entry.depth + 1,
          'aria-selected': entry === selection.entry,
          'aria-expanded': hasRows(entry) ? Boolean(entry.open) : undefined,
        },
        name,
        ...shownRoot.columns.map(column => createValueCell(entry, column, shownRoot.steadyWeight)));
    row.onclick = event =>
        event.target === toggle ? setOpen(entry, !entry.open) : selectEntry(entry);
    return row;
  }

  const hasRows = entry => entry.children.some(child => !child.filteredOut);

  function renderRows() {
    const first = Math.max(0, Math.floor(tree.scrollTop / rowHeight) - 4);
    const rows = visibleEntries.slice(first, first + renderedRowCount)
                     .map((entry, i) => createRow(entry, first + i));
    getElement('rows').replaceChildren(...rows);
    tree.setAttribute(
        'aria-activedescendant', getElement(`row-${selection.entry?.index}`)?.id ?? '');
  }

  function updateVisibleEntries() {
    visibleEntries = [];
    for (const stack = [shownRoot]; stack.length > 0;) {
      const entry = stack.pop();
      if (entry !== shownRoot) visibleEntries.push(entry);
      for (let i = entry.open ? entry.children.length : 0; i-- > 0;) {
        if (!entry.children[i].filteredOut) stack.push(entry.children[i]);
      }
    }
    getElement('rows').style.height = `${visibleEntries.length * rowHeight}px`;
    getElement('no-match').hidden = visibleEntries.length > 0;
    tree.setAttribute('aria-rowcount', visibleEntries.length + 1);
    renderRows();
  }

  function setOpen(entry, open) {
    entry.open = open;
    updateVisibleEntries();
  }

  function applyFilter() {
    filterTree(shownRoot, filter.value, showFolded.checked);
    tree.scrollTop = 0;
    updateVisibleEntries();
  }

  function clearFilter() {
    if (filter.value === '') return false;
    filter.value = '';
    applyFilter();
    return true;
  }

  function markSortedColumn() {
    const {key, sign} = shownRoot.order;
    for (const heading of getElement('columns').children)
      heading.ariaSort = heading.dataset.key !== key ? null : sign > 0 ? 'ascending' : 'descending';
  }

  function sortBy(key) {
    shownRoot.order = getNextOrder(shownRoot.order, key);
    sortTree(shownRoot, shownRoot.order);
    markSortedColumn();
    tree.scrollTop = 0;
    updateVisibleEntries();
  }

  function showTree(treeRoot) {
    shownRoot = treeRoot;
    for (const [tabRoot, tab] of tabs) tab.ariaPressed = tabRoot === shownRoot;
    tree.setAttribute('aria-labelledby', tabs.get(shownRoot).id);
    tree.style.setProperty('--column-count', shownRoot.columns.length);
    const createHeading = ({key, title = key}) => createElement(
        'div', {role: 'columnheader', 'data-key': key}, createButton(title, () => sortBy(key)));
    getElement('columns').replaceChildren(
        ...[{key: 'name'}, ...shownRoot.columns].map(createHeading));
    markSortedColumn();
    applyFilter();
  }

  function revealEntry(entry) {
    if (!entry) return renderRows();
    if (getTreeRoot(entry) !== shownRoot) showTree(getTreeRoot(entry));
    if (entry.filteredOut) {
      filter.value = '';
      showFolded.checked ||= Boolean(entry.folded);
      applyFilter();
    }
    const closed = getAncestorPath(entry.parent).filter(ancestor => !ancestor.open);
    for (const ancestor of closed) ancestor.open = true;
    if (closed.length > 0) updateVisibleEntries();
    const top = visibleEntries.indexOf(entry) * rowHeight;
    tree.scrollTop =
        Math.min(top, Math.max(tree.scrollTop, top + 2 * rowHeight - tree.clientHeight));
    renderRows();
    // The details may now cover the row. A selection in the chart must not scroll the chart away.
    if (document.activeElement === tree) scrollAboveDetails(getElement(`row-${entry.index}`));
  }

  const makeMoveAction = rowCount => () => {
    const position = visibleEntries.indexOf(selection.entry) + rowCount;
    selectEntry(visibleEntries[Math.max(0, Math.min(position, visibleEntries.length - 1))]);
  };
  /**
   * Returns a key action that calls `action(entry)`, or selects the first row if none is selected.
   */
  const makeEntryAction = action => () =>
      visibleEntries.includes(selection.entry) ? action(selection.entry) : makeMoveAction(0)();
  bindKeys(tree, {
    ArrowUp: makeMoveAction(-1),
    ArrowDown: makeMoveAction(1),
    PageUp: makeMoveAction(-pageRowCount),
    PageDown: makeMoveAction(pageRowCount),
    Home: makeMoveAction(-Infinity),
    End: makeMoveAction(Infinity),
    Enter: makeEntryAction(entry => setOpen(entry, !entry.open)),
    ArrowRight: makeEntryAction(entry => {
      if (hasRows(entry)) entry.open ? makeMoveAction(1)() : setOpen(entry, true);
    }),
    ArrowLeft: makeEntryAction(
        entry => entry.open && hasRows(entry) ? setOpen(entry, false) : selectEntry(entry.parent)),
  });

  for (const [treeRoot, tab] of tabs) {
    Object.assign(treeRoot, {columns: listUsedColumns(treeRoot), order: initialOrder});
    tab.onclick = () => showTree(treeRoot);
    tab.hidden = treeRoot.children.length === 0;
  }
  const foldedCount = entries.filter(entry => entry.folded).length;
  getElement('folded-count').textContent = formatCount(foldedCount);
  showFolded.parentElement.hidden = foldedCount === 0;
  expandLargestEntries(root, pageRowCount);
  tree.onscroll = renderRows;
  filter.oninput = showFolded.onchange = applyFilter;
  // After Back, the browser restores the inputs without an event, possibly after `pageshow`.
  addEventListener('pageshow', () => setTimeout(() => {
                                 if (filter.value !== '' || showFolded.checked) applyFilter();
                               }));
  selection.listeners.push(revealEntry);
  showTree(root);
  return clearFilter;
}
