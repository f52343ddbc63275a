// The icicle chart: each entry is drawn below its parent, with a width proportional to its time.

/** Returns a function that zooms out by one level, and returns whether that was possible. */
function initializeIcicle() {
  const minCellWidth = 0.003, maxLevels = 12, levelHeight = 28;
  const chart = getElement('icicle'), includeWarmUp = getElement('include-warm-up');
  let zoomedEntry = root;
  let cells = [];

  /** Overlapping children can sum to more than `parent`; they are then scaled down to fit. */
  function layOutChildren(parent, left, width, level) {
    if (level === maxLevels) return;
    const scale = width / Math.max(parent.weight, parent.childrenWeight);
    const aggregate = {kind: 'aggregate', count: 0, total: 0, weight: 0};
    for (const entry of [...parent.children].sort((a, b) => b.weight - a.weight)) {
      const span = entry.weight * scale;
      if (span >= minCellWidth) {
        cells.push({entry, left, width: span, level});
        layOutChildren(entry, left, span, level + 1);
        left += span;
      } else if (entry.weight > 0) {
        aggregate.count += 1;
        aggregate.total = aggregate.weight += entry.weight;
      }
    }
    if (aggregate.total * scale >= minCellWidth) {
      aggregate.name = `${formatCount(aggregate.count)} smaller`;
      cells.push({entry: aggregate, left, width: aggregate.total * scale, level});
    }
  }

  function createCell({entry, left, width, level}) {
    const time = formatTime([getQualifier(entry.total), entry.weight]) +
        (entry.total === undefined ? ' inside' : '');
    const warmUp = entry.warmUp && !includeWarmUp.checked ?
        `, plus ${formatTime(entry.warmUp)} of warm-up` :
        '';
    const label = width > 0.025 ? [getLabel(entry), createElement('span', {}, time)] : [];
    const created = createElement(
        'div', {
          id: entry.parent && `cell-${entry.index}`,
          class: `${entry.kind ?? ''} ${getQualifier(entry.total) === '≤' ? 'upper-bound' : ''}`,
          role: 'option',
          title: `${entry.name}: ${time}${warmUp}`,
          style: `left:${100 * left}%;width:${100 * width}%;top:${level * levelHeight}px`,
        },
        ...label);
    if (!entry.parent) return created;
    created.onclick = () => selectEntry(entry);
    created.ondblclick = () => zoomTo(entry === zoomedEntry ? entry.parent : entry);
    return created;
  }

  function highlightSelection() {
    chart.querySelector('[aria-selected]')?.removeAttribute('aria-selected');
    const cell = getElement(`cell-${selection.entry?.index}`);
    cell?.setAttribute('aria-selected', true);
    chart.setAttribute('aria-activedescendant', cell?.id ?? '');
    if (cell && document.activeElement === chart) scrollAboveDetails(cell);
  }

  function zoomTo(entry) {
    if (!entry || (entry !== root && (!entry.weight || getTreeRoot(entry) !== root))) return;
    zoomedEntry = entry;
    cells = zoomedEntry === root ? [] : [{entry, left: 0, width: 1, level: 0}];
    layOutChildren(zoomedEntry, 0, 1, cells.length);
    chart.style.height = `${(1 + Math.max(0, ...cells.map(cell => cell.level))) * levelHeight}px`;
    chart.replaceChildren(...cells.map(createCell));
    const breadcrumbs = zoomedEntry === root ? [] : [root, ...getAncestorPath(zoomedEntry)];
    const buttons = breadcrumbs.map(ancestor => createButton(getLabel(ancestor), () => {
                                      zoomTo(ancestor);
                                      chart.focus();
                                    }));
    getElement('breadcrumbs').replaceChildren(...buttons);
    highlightSelection();
  }

  /** Returns a key action that selects the cell `choose(current, selectableCells)`. */
  const makeMoveAction = choose => () => {
    const selectableCells = cells.filter(cell => cell.entry.parent);
    const current = selectableCells.find(cell => cell.entry === selection.entry);
    selectEntry((current ? choose(current, selectableCells) : selectableCells[0])?.entry);
  };
  const makeSidewaysAction = step => makeMoveAction((current, selectableCells) => {
    const level = selectableCells.filter(cell => cell.level === current.level);
    return level[level.indexOf(current) + step];
  });
  bindKeys(chart, {
    ArrowLeft: makeSidewaysAction(-1),
    ArrowRight: makeSidewaysAction(1),
    ArrowUp: makeMoveAction(
        (current, selectableCells) =>
            selectableCells.find(cell => cell.entry === current.entry.parent)),
    ArrowDown: makeMoveAction(
        (current, selectableCells) =>
            selectableCells.find(cell => cell.entry.parent === current.entry)),
    Enter: () => zoomTo(selection.entry),
  });
  selection.listeners.push(highlightSelection);
  getElement('chart-title').textContent = run.side === 'GPU' ? 'GPU time' : 'Host time';
  getElement('chart').hidden = !(root.totalWeight > 0);
  getElement('warm-up-time').textContent = formatTime(root.totalWeight - root.steadyWeight);
  includeWarmUp.parentElement.hidden = !root.descendants.some(entry => entry.warmUp);
  includeWarmUp.onchange = () => {
    computeWeights(root, includeWarmUp.checked);
    zoomTo(zoomedEntry.weight ? zoomedEntry : root);
  };
  zoomTo(root);
  return () => {
    const parent = zoomedEntry.parent;
    zoomTo(parent);
    return Boolean(parent);
  };
}
