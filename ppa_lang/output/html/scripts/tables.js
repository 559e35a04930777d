// A table that sorts, grows, and downloads as CSV. A column has a `title`, a `value` for each row, and a `cell`.

const words = (title, value, cell = value) => ({ title, value, cell, style: "short" });
const wide = (title, value, cell = value) => ({ title, value, cell, style: "wide" });
const number = (title, value, cell = (row) => figure(value(row))) => ({ title, value, cell, style: "number" });

const [FIRST_ROWS, SHORT_TABLE, MORE_ROWS] = [10, 30, 200];
const COLLATOR = new Intl.Collator("en", { numeric: true });

function sorted(rows, value, isDescending) {
  let keys = rows.map(value).map((each) => (Array.isArray(each) ? each[0] : each));
  if (keys.some((each) => typeof each === "string")) {
    const places = new Map([...new Set(keys)].sort(COLLATOR.compare).map((each, index) => [each, index]));
    keys = keys.map((each) => places.get(each));
  }
  const signed = Float64Array.from(keys, (each) => (each == null ? Infinity : isDescending ? -each : each));
  const order = rows.map((_, index) => index).sort((one, other) => signed[one] - signed[other] || one - other);
  return order.map((index) => rows[index]);
}

function asCsv(columns, rows) {
  const formula = new RegExp(`^${about.formula}`);
  const cell = (value) => {
    if (typeof value !== "string") return Array.isArray(value) ? value.join(" ") : (value ?? "");
    return `"${(formula.test(value) ? `'${value}` : value).replaceAll('"', '""')}"`;
  };
  const lines = [columns.map((each) => each.title), ...rows.map((row) => columns.map((each) => each.value(row)))];
  return `\ufeff${lines.map((line) => line.map(cell).join(",")).join("\n")}\n`;
}

/** `detail` gives what a row opens to, if anything. `more` are columns that only the CSV has. */
function sortableTable(name, columns, rows, { detail, opened = 0, more = [] } = {}) {
  let shown = rows.length <= SHORT_TABLE ? rows.length : FIRST_ROWS;
  const body = element("tbody", {});
  const tools = element("div", { class: "tools" });
  const headers = columns.map((column, index) =>
    element(
      "th",
      { scope: "col", class: column.style },
      button(column.title, () => sortBy(index)),
    ),
  );

  function sortBy(index) {
    const before = headers[index].getAttribute("aria-sort");
    const isDescending = before ? before === "ascending" : columns[index].style === "number";
    headers.forEach((each) => each.removeAttribute("aria-sort"));
    headers[index].setAttribute("aria-sort", isDescending ? "descending" : "ascending");
    rows = sorted(rows, columns[index].sortedBy ?? columns[index].value, isDescending);
    opened = 0;
    body.replaceChildren();
    fill(0);
  }

  function line(row, isOpen) {
    const cells = columns.map((each) => element("td", { class: each.style, "data-title": each.title }, each.cell(row)));
    const inside = detail?.(row);
    if (!inside) return element("tr", {}, cells, detail && element("td", {}));
    const below = element("tr", { class: "detail" }, element("td", { colspan: columns.length + 1 }, inside));
    const toggle = button("Arithmetic", () => toggle.setAttribute("aria-expanded", below.classList.toggle("open")));
    toggle.setAttribute("aria-expanded", below.classList.toggle("open", isOpen));
    return [element("tr", {}, cells, element("td", { class: "short" }, toggle)), below];
  }

  const count = element("span", { class: "aside" });
  const grow = button("Show more", () => {
    shown += MORE_ROWS;
    fill(shown - MORE_ROWS);
  });
  function fill(from) {
    body.append(...rows.slice(from, shown).flatMap((row, index) => line(row, from + index < opened)));
    grow.hidden = rows.length <= shown;
    count.textContent = `${grow.hidden ? "" : `${figure(shown)} of `}${counted(rows.length, "row")}`;
  }

  const save = () => download(`${name}.csv`, "text/csv", asCsv([...columns, ...more], rows));
  tools.append(count, grow, button("Download CSV", save));
  fill(0);
  const head = element("thead", {}, element("tr", {}, headers, detail && element("td", {})));
  return element("div", { class: name }, element("table", { "aria-label": name }, head, body), tools);
}
