// The details of the selected entry: its notes, and histograms of its GPU and host call times.

function listAnnotations(calls) {
  const annotations = [{cssClass: 'median', label: 'median', time: calls.median}];
  if (calls.first !== undefined)
    annotations.push({cssClass: 'first', label: 'first call', time: calls.first});
  for (const call of calls.slowest ?? []) {
    if (call.stall)
      annotations.push(
          {cssClass: 'stall', label: `stall, call ${formatCount(call.number)}`, time: call.time});
  }
  return annotations;
}

/**
 * The time axis is logarithmic. Bar height is proportional to sqrt(count), so one call is visible.
 */
function createHistogram(calls) {
  const width = 600, margin = 28, baselineY = 112, binCount = 90;
  const annotations = listAnnotations(calls), buckets = calls.buckets ?? [];
  const times = [
    ...buckets.map(([time]) => time), calls.min, calls.max,
    ...annotations.map(annotation => annotation.time)
  ].map(getValue);
  const log = time => Math.log(Math.max(time, 16));
  const minLog = log(Math.min(...times)), maxLog = log(Math.max(...times));
  // Bins narrower than the buckets, which are 0.8% or 16 ns wide, would leave false gaps.
  const span = Math.max(
      1.06 * (maxLog - minLog), binCount * 0.008,
      Math.min(binCount * 16 / getValue(calls.median), 3));
  const start = (minLog + maxLog - span) / 2;
  const toAxisFraction = time => (log(time) - start) / span;
  const x = fraction => margin + fraction * (width - 2 * margin);

  const counts = new Array(binCount).fill(0);
  for (const [time, count] of buckets) counts[Math.floor(toAxisFraction(time) * binCount)] += count;
  const formatTimeAt = fraction => formatTime(Math.exp(start + fraction * span));
  const maxCount = Math.max(...counts);
  const bars = counts.flatMap((count, bin) => {
    if (count === 0) return [];
    const height = Math.max(3, 68 * Math.sqrt(count / maxCount));
    const title = `${formatCount(count)} from ` +
        `${formatTimeAt(bin / binCount)} to ${formatTimeAt((bin + 1) / binCount)}`;
    return createSvgElement(
        'rect',
        {x: x(bin / binCount), y: baselineY - height, width: x(1 / binCount) - margin - 1, height},
        createSvgElement('title', {}, title));
  });
  const ticks = [0, 0.2, 0.4, 0.6, 0.8, 1].flatMap(
      fraction =>
          [createSvgElement(
               'line',
               {class: 'axis', x1: x(fraction), x2: x(fraction), y1: baselineY, y2: baselineY + 5}),
           createSvgElement(
               'text', {x: x(fraction), y: baselineY + 17, 'text-anchor': 'middle'},
               formatTimeAt(fraction)),
  ]);
  const annotationElements = annotations.map(({cssClass, label, time}, level) => {
    const fraction = toAxisFraction(getValue(time)), y = 11 + 13 * level, onLeft = fraction > 0.6;
    return createSvgElement(
        'g', {class: `annotation ${cssClass}`},
        createSvgElement('line', {x1: x(fraction), x2: x(fraction), y1: y - 8, y2: baselineY}),
        createSvgElement(
            'text',
            {x: x(fraction) + (onLeft ? -5 : 5), y, 'text-anchor': onLeft ? 'end' : 'start'},
            `${label}: ${formatTime(time)}`));
  });
  const summary = annotations.map(({label, time}) => `${label}: ${formatTime(time)}`).join('; ');
  return createSvgElement(
      'svg', {viewBox: `0 0 ${width} ${baselineY + 22}`, role: 'img', 'aria-label': summary},
      createSvgElement('line', {class: 'axis', x1: x(0), x2: x(1), y1: baselineY, y2: baselineY}),
      ...ticks, ...bars, ...annotationElements);
}

function createCallsFigure(title, calls) {
  const formatCall = call => `${formatTime(call.time)} (call ${formatCount(call.number)}` +
      (call.rank === undefined ? '' : ` of rank ${call.rank}`) +
      `${call.tag ? `, tag ${call.tag}` : ''}, at ${formatTime(call.began)})`;
  const slowest = (calls.slowest ?? []).map(formatCall);
  // `max` omits only the region's first call, whereas `slowest` omits that of every thread.
  if (calls.buckets && getValue(calls.max) > getValue(calls.slowest?.[0].time ?? 0))
    slowest.unshift(`${formatTime(calls.max)} (the first call of a thread)`);
  return createElement(
      'figure', {}, createElement('h3', {}, title), createHistogram(calls),
      createElement(
          'figcaption', {class: 'hint'},
          slowest.length > 0 ? `Slowest: ${slowest.join(', ')}` : ''));
}

function showDetails(entry) {
  getElement('selected').hidden = !entry;
  if (!entry) return;
  const details = parseDetails(entry);
  const figures = [['GPU time of a call', details.gpu], ['Host time of a call', details.host]]
                      .filter(([, calls]) => calls)
                      .map(([title, calls]) => createCallsFigure(title, calls));
  getElement('selected-title').textContent = formatPath(entry);
  getElement('details').replaceChildren(
      ...createParagraphs(details.notes), createElement('div', {class: 'charts'}, ...figures));
  getElement('selected').scrollTop = 0;
}

/** Scrolls the page so that `element` is in view, and not behind the details at its bottom. */
function scrollAboveDetails(element) {
  const {top, bottom} = element.getBoundingClientRect();
  const visibleBottom = Math.min(innerHeight, getElement('selected').getBoundingClientRect().top);
  scrollBy(0, Math.min(top, Math.max(0, bottom + 8 - visibleBottom)));
}
