// Builds the page from the embedded data.

function createFindingArticle({kind, path, row, message}) {
  const showRegion = () => {
    getElement('tree').focus({preventScroll: true});
    selectEntry(entries[row]);
  };
  const regionLink = row === undefined ? path ?? '' : createButton(path, showRegion);
  return createElement(
      'article', {}, createElement('strong', {}, kind ?? ''), regionLink,
      createElement('p', {}, message ?? ''));
}

function createDeviceSection({name = 'GPU', facts}) {
  const pairs = facts.map(
      ([label, text]) =>
          createElement('div', {}, createElement('dt', {}, label), createElement('dd', {}, text)));
  return createElement(
      'section', {}, createElement('h2', {}, name), createElement('dl', {}, ...pairs));
}

/** The key explains an item only if some entry satisfies the item's condition. */
const keyConditions = {
  kernel: entry => entry.kind === 'kernel',
  transfer: entry => entry.kind === 'transfer',
  other: entry => ['host', 'loose', 'remainder'].includes(entry.kind),
  idle: entry => entry.idle,
  upperBound: entry => getQualifier(entry.total) === '≤',
  approximate: entry => [entry.total, entry.share].some(value => getQualifier(value) === '~'),
  busy: entry => entry.busy !== undefined,
  warmUp: entry => entry.warmUp,
};

const findings = run.findings ?? [];
document.title = `gputime: ${run.heading}`;
getElement('heading').textContent = run.heading;
getElement('notes').append(...createParagraphs(run.notes));
for (const finding of findings) getElement('findings').append(createFindingArticle(finding));
if (findings.length === 0)
  getElement('findings').append(createElement('p', {class: 'faint'}, 'None.'));
for (const text of run.legend ?? []) getElement('legend').append(createElement('p', {}, text));
for (const device of run.devices ?? []) getElement('devices').append(createDeviceSection(device));
getElement('regions').hidden = entries.length === 0;
for (const item of document.querySelectorAll('[data-key-for]'))
  item.hidden = !root.descendants.some(keyConditions[item.dataset.keyFor]);

selection.listeners.push(showDetails);
const zoomOut = initializeIcicle(), clearFilter = initializeTree();
getElement('close').onclick = () => setSelection(undefined);
document.addEventListener('keydown', event => {
  if (event.key !== 'Escape' || hasModifier(event)) return;
  event.preventDefault();
  const actions =
      event.target === getElement('filter') ? [clearFilter, zoomOut] : [zoomOut, clearFilter];
  if (!actions.some(action => action())) setSelection(undefined);
});
