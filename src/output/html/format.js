// Formatting and DOM helpers. Text from the profile enters the page only as text nodes.

const getElement = id => document.getElementById(id);

function populateElement(created, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) created.setAttribute(name, value);
  }
  created.append(...children);
  return created;
}

const createElement = (tag, attributes = {}, ...children) =>
    populateElement(document.createElement(tag), attributes, children);

const createSvgElement = (tag, attributes = {}, ...children) => populateElement(
    document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

const createButton = (text, onclick) => Object.assign(createElement('button', {}, text), {onclick});

const createParagraphs = (notes = []) =>
    notes.map(([text, cssClass]) => createElement('p', {class: cssClass}, text));

// A qualified value is a number, a pair of a symbol such as "≤" and a number, or undefined.
const getValue = qualifiedValue =>
    Array.isArray(qualifiedValue) ? qualifiedValue[1] : qualifiedValue;
const getQualifier = qualifiedValue => Array.isArray(qualifiedValue) ? qualifiedValue[0] : '';
const withQualifier = format => qualifiedValue =>
    getQualifier(qualifiedValue) + format(getValue(qualifiedValue));

const formatCount = count => count < 1e9 ? count.toLocaleString('en-US') : count.toExponential(2);

const units = [['ns', 1], ['µs', 1e3], ['ms', 1e6], ['s', 1e9], ['min', 6e10], ['h', 3.6e12]];

const formatTime = withQualifier(nanoseconds => {
  const [unit, size] =
      units.find(([, unitSize]) => nanoseconds / unitSize < 999.5) ?? ['d', 8.64e13];
  const value = nanoseconds / size;
  return `${value.toFixed(size === 1 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${unit}`;
});

const formatPercent = withQualifier(
    share => share > 0 && share < 0.0005 ? '<0.1%' :
                                           `${(100 * share).toFixed(share < 0.9995 ? 1 : 0)}%`);

/** Returns the entry's name, or the short form of a long kernel name. */
const getLabel = entry => entry.label ?? entry.name;

const hasModifier = event => event.altKey || event.ctrlKey || event.metaKey;

/** Calls `actions[key]` when a key is pressed on `target` itself without Alt, Ctrl or Meta. */
function bindKeys(target, actions) {
  target.addEventListener('keydown', event => {
    if (event.target !== target || hasModifier(event) || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
}
