// Tables of checks, each of which opens to its arithmetic.

const SHADES = [1, 2, 5];

function shade(status, times) {
  return status === "violated" ? `shade${Math.max(1, SHADES.filter((each) => times >= each).length)}` : status;
}

/** Rounded down, so that the number agrees with its shade. */
const inTolerances = (times) =>
  `${times < 100 ? (Math.floor(10 * times) / 10).toFixed(1) : figure(Math.floor(times))}×`;
const badge = (style, text) => element("span", { class: `badge ${style}` }, text);
const worstBadge = (times) => times != null && badge(shade("violated", times), inTolerances(times));

function working(checks, row, workings) {
  const at = checks.working[row];
  if (at == null && checks.status[row] !== "violated") return null;
  const demand = aside(`The \`${checks.kind[row]}\` check: ${about.demands[checks.kind[row]]}`);
  const limit = `The tolerance is ${figure(checks.tolerance[row])}.`;
  if (at == null) {
    const absent = `The distance is ${figure(checks.distance[row])}. ${limit} The page has no room for its arithmetic.`;
    return element("div", { class: "working" }, demand, sentence(absent));
  }
  const lines = workings.rows[at].map((cells) =>
    element(
      "div",
      { class: "line" },
      cells.map((each) => element("span", {}, each)),
    ),
  );
  const said = [workings.finding[at], ...workings.relations[at]].filter(Boolean).map(sentence);
  return element("div", { class: "working" }, said, demand, lines, sentence(`${workings.measure[at]} ${limit}`));
}

async function checksTable(name, checks, rows, selection, opened) {
  const workings = await embedded("workings");
  const of = columnsOf(checks);
  const remarks = (row) => [checks.split[row] && `by ${checks.split[row]}`, checks.outcome[row], checks.reason[row]];
  const kind = (row) => [checks.kind[row], present(remarks(row)).map((each) => element("small", {}, each))];
  const size = (row) =>
    badge(
      shade(checks.status[row], checks.times[row]),
      checks.reason[row] ? "skipped" : inTolerances(checks.times[row]),
    );
  const columns = present([
    namingColumns({ ...checks, outcome: null }, rows, selection),
    words("Check", of("kind"), kind),
    rows.some((row) => checks.stated[row] != null) && [
      number("Stated", of("stated")),
      number("Implied", of("implied")),
    ],
    number("Distance", of("distance")),
    number("Times the tolerance", of("times"), size),
  ]);
  const more = [
    words("Outcome", of("outcome")),
    words("Skipped because", of("reason")),
    words("Split", of("split")),
    words("Rule", of("rule")),
    words("Status", of("status")),
    number("Tolerance", of("tolerance")),
  ];
  const detail = (row) => working(checks, row, workings);
  return [
    demands(new Set(rows.map(of("kind")))),
    sortableTable(name, columns, sorted(rows, of("times"), true), {
      detail,
      opened,
      more: [...selected(selection), ...more],
    }),
  ];
}

/** What the selection fixes, as columns for a CSV file. */
const selected = ({ names }) =>
  present(
    [
      ["Run", names.run],
      ["Target", names.target],
    ].map(([title, name]) => name && words(title, () => name)),
  );

function demands(kinds) {
  const defined = Object.entries(about.demands).filter(([kind]) => kinds.has(kind));
  return element(
    "ul",
    { class: "demands" },
    defined.map(([kind, text]) => element("li", {}, element("b", {}, kind), `: ${text}`)),
  );
}
