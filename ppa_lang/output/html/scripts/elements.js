// Elements and numbers. Text only ever enters the page as text nodes and attribute values.

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (value != null) made.setAttribute(name, value);
  }
  made.append(...present(children));
  return made;
}

const present = (children) => children.flat(3).filter(Boolean);
const button = (label, click) => element("button", { type: "button", click }, label);

/** What stands between backticks is set as code. */
const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));
const sentence = (text) => element("p", {}, withCode(text));
const aside = (text) => element("p", { class: "aside" }, withCode(text));
const command = (purpose, text) => element("p", {}, `${purpose}:`, element("code", { class: "command" }, text));

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const SMALL = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const PERCENT = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 });

function figure(value) {
  if (value == null) return "";
  if (Array.isArray(value)) return value.map(figure).join(", ");
  if (value && Math.abs(value) < 1e-6) return value.toExponential(1);
  return Math.abs(value) < 1000 ? SMALL.format(value.toPrecision(4)) : WHOLE.format(value);
}

const percent = (value) => (value == null ? "" : PERCENT.format(value));
const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;

function download(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
