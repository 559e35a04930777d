// The sections that compare targets, runs and models.

function verdictColumns(table) {
  return [
    words("Verdict", (row) => table.verdict[row]),
    number("Violated", (row) => table.violated[row]),
    number("Checks", (row) => table.checks[row]),
    number(
      "Worst",
      (row) => table.times[row],
      (row) => worstBadge(table.times[row]),
    ),
  ];
}

const sharedBlame = (table, rows) =>
  rows.some((row) => table.verdict[row] === "inconsistent" && !table.violated[row]) &&
  aside("A target with no violation of its own is inconsistent if its shares are, or a target that it is related to.");

async function targetsSection(selection) {
  if (selection.target != null || selection.group != null || selection.model != null) return null;
  if (!selection.isWhole) return casesTable("targets", selection);
  const rows = rowsOf(targets).filter((row) => targets.checks[row] != null);
  const scores = (row) =>
    targets.kinds[row]?.map(
      (kind, at) => `${kind} ${figure(targets.passed[row][at])}/${figure(targets.totals[row][at])}`,
    ) ?? [];
  const cell = (row) =>
    element(
      "div",
      { class: "scores" },
      scores(row).map((each) => [element("span", {}, each), " "]),
    );
  const columns = [
    ...namingColumns(targets, rows, selection),
    ...verdictColumns(targets),
    wide("Passed, by kind", (row) => scores(row).join("; "), cell),
  ];
  return [
    hasRuns && aside("Over all runs. A target is inconsistent if it is so in any."),
    sharedBlame(targets, rows),
    demands(new Set(targets.kinds.flat())),
    sortableTable(
      "targets",
      columns,
      sorted(rows, (row) => targets.times[row], true),
    ),
  ];
}

async function casesTable(name, selection) {
  const cases = await embedded("cases");
  const run = (row) => runs.name[cases.run[row]];
  const toCase = wide("Run", run, (row) => link({ run: run(row), target: cases.target[row] }, run(row)));
  const rows = sorted(selection.rows(cases), (row) => cases.times[row], true);
  const naming = selection.target == null ? namingColumns(cases, rows, selection) : [toCase];
  return [
    sharedBlame(cases, rows),
    sortableTable(name, [...naming, ...verdictColumns(cases)], rows, { more: selected(selection) }),
  ];
}

async function runsSection(selection) {
  if (selection.run != null || selection.group != null) return null;
  if (selection.target != null) return casesTable("runs", selection);
  const rows = rowsOf(runs).filter((row) => (selection.model ?? runs.model[row]) === runs.model[row]);
  const name = wide(
    "Run",
    (row) => runs.name[row],
    (row) => link({ run: runs.name[row] }, runs.name[row]),
  );
  return [
    aside("A run is one set of estimates, which is judged on its own."),
    sortableTable("runs", [name, ...verdictColumns(runs)], rows),
  ];
}

async function rankingSection(selection) {
  if (!selection.isWhole || !hasRuns) return null;
  const ranking = await embedded("ranking");
  if (ranking.model.length < 2)
    return [sentence("There is no ranking: no run column has from 2 to 200 values with a score.")];
  const share = (title, column) =>
    number(
      title,
      (row) => ranking[column][row],
      (row) => percent(ranking[column][row]),
    );
  const name = wide(
    about.rankedColumn,
    (row) => ranking.model[row],
    (row) => link({ model: ranking.model[row] }, ranking.model[row]),
  );
  const columns = [
    name,
    share(about.rankedBy, "score"),
    share("95% interval, from", "low"),
    share("to", "high"),
    number("Questions", (row) => ranking.questions[row]),
  ];
  return [
    sentence(
      `Each value of the run column \`${about.rankedColumn}\`, by its share of ${about.rankedBy}, on ${about.isShared ? "the questions that all answered" : "its own questions, since none is shared"}. An interval needs 10 questions.`,
    ),
    chart("ranking", { leadsTo: ({ model }) => ({ model }) }),
    ranking.model.length > about.most.ranked && aside(`The chart has the best ${about.most.ranked}.`),
    sortableTable("ranking", columns, rowsOf(ranking)),
    command("To see which differences are supported, or to rank by another column", about.score),
  ];
}

async function toleranceSection(selection) {
  if (!selection.isWhole || !Object.keys(about.charts).some((name) => name.startsWith("tolerance"))) return null;
  const half = about.most.series / 2;
  const drawn =
    (await embedded("ranking")).model.length > about.most.series
      ? ` The ${half} best and the ${half} worst of the ranking are drawn.`
      : "";
  return [
    sentence(
      `The share of checks that would pass at a stricter or a looser tolerance. The dashed line is the one that was used. Every run counts, and not only those of a ranking.${drawn}`,
    ),
    chartsOf("tolerance", about.rankedColumn ? { leadsTo: ({ model }) => ({ model }) } : {}),
  ];
}
