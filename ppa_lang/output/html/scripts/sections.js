// The sections of a view. Each takes the selection, and gives its content, or null if it has nothing to show.

async function whereSection(selection) {
  const [violations, cases] = await Promise.all(["violations", "cases"].map(embedded));
  const [worst] = sorted(selection.rows(cases), (row) => cases.times[row], true);
  if (worst == null || selection.group != null || (!selection.isCase && cases.times[worst] == null)) return null;
  const names = { run: runs.name[cases.run[worst]], target: cases.target[worst] };
  const drawn = mapOf(new Selection(address(names)), violations, await embedded("checks"));
  const label = `${targetWords.get(names.target) || names.target}${hasRuns ? `, in ${names.run}` : ""}`;
  const which = !selection.isCase && ["The target with the largest violation: ", link(names, label), ". "];
  return (
    drawn && [element("p", {}, which, "Each tile is a subgroup, with its worst check. Open one to see why."), drawn]
  );
}

async function violationsSection(selection) {
  const violations = await embedded("violations");
  const rows = selection.rows(violations);
  const opened = selection.isWhole ? 1 : 3;
  return rows.length > 0 && checksTable("violations", violations, rows, selection, opened);
}

async function suspectsSection(selection) {
  const { list } = await embedded("diagnoses");
  if (selection.run == null || selection.group != null || !runs.violated[selection.run]) return null;
  const own = list.filter(
    (each) => each.run === selection.run && (!selection.isCase || each.targets.includes(selection.target)),
  );
  if (selection.isCase && !own.length && !selection.rows(await embedded("violations")).length) return null;
  const parts = (each) =>
    each.parts.map((part) => [sentence(part.sentence), part.rows.length > 0 && suspectsTable(part.rows, selection)]);
  const heading = (each) => !selection.isCase && element("h3", {}, each.targets.join(", "));
  return [
    own.map((each) => [heading(each), ...parts(each).flat()]),
    aside(
      own.length ? "Only the worst targets were searched." : "This is not among the worst, so it was not searched.",
    ),
    command("For the conflicts and suspects of every target and run", about.diagnose),
  ];
}

function suspectsTable(rows, { names }) {
  const table = Object.fromEntries(Object.keys(rows[0]).map((column) => [column, rows.map((each) => each[column])]));
  const of = columnsOf(table);
  const columns = present([
    table.way.some((each) => each > 1) && number("Way", of("way")),
    namingColumns(table, rowsOf(table), { names }),
    number("Stated", of("stated")),
    table.way[0] && number("Would fit", of("fits")),
    words("File rows", of("lines")),
  ]);
  return sortableTable("suspects", columns, rowsOf(table));
}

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

async function levelsSection(selection) {
  if (!selection.isCase || selection.group != null) return null;
  const levels = await embedded("levels");
  const rows = selection.rows(levels);
  const values = rows.map((row) => ({
    level: levels.level[row],
    outcome: levels.outcome[row],
    value: levels.value[row],
  }));
  const outcomes = new Set(values.map((each) => each.outcome)).size;
  const own = { data: { values }, height: about.rowHeight * (outcomes > 1 ? outcomes : values.length) };
  const columns = [
    wide("From", (row) => levels.level[row]),
    outcomes > 1 && words("Outcome", (row) => levels.outcome[row]),
    number("Figure", (row) => levels.value[row]),
  ];
  return (
    rows.length > 0 && [
      sentence(
        "The figure for everyone, as it was stated, and as each level of subgroups averages to it. They should agree.",
      ),
      chart(`levels ${outcomes > 1}`, { own }),
      sortableTable("levels", present(columns), rows, { more: selected(selection) }),
    ]
  );
}

async function figuresSection(selection) {
  const figures = await embedded("figures");
  const of = columnsOf(figures);
  const size = (row) => Math.abs(figures.move[row] ?? figures.change[row] ?? 0);
  const rows = sorted(selection.rows(figures), size, true);
  const columns = present([
    namingColumns(figures, rows, selection),
    number("Stated", of("elicited")),
    figures.margin && number("Margin", of("margin"), (row) => figures.margin[row] && `±${figure(figures.margin[row])}`),
    number("Repaired", of("value")),
    { ...number("Change", of("change")), sortedBy: size },
    figures.truth && number("Truth", of("truth")),
  ]);
  return (
    rows.length > 0 && [
      sentence([about.method, ...(selection.isWhole ? about.repair : []), "The largest moves come first."].join(" ")),
      selection.isWhole && chart("repair", { leadsTo: ({ run, target }) => ({ run, target }) }),
      sortableTable("figures", columns, rows, { more: selected(selection) }),
      aside(`The CSV file has every row of this table, with figures to ${about.digits} digits. \`ppa repair\` writes them in full.`),
    ]
  );
}

async function otherChecksSection(selection) {
  if (selection.isWhole && (hasRuns || runs.violated[0])) return null;
  const checks = await embedded("checks");
  const rows = selection.rows(checks);
  return rows.length > 0 && checksTable("checks", checks, rows, selection, selection.group == null ? 0 : 5);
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

const notesSection = async (selection) =>
  selection.isWhole && about.notes.length > 0 && element("pre", {}, about.notes.join("\n"));

const SECTIONS = [
  ["where", "Where", whereSection],
  ["violations", "Violations", violationsSection],
  ["targets", "Targets", targetsSection],
  ["runs", "Runs", runsSection],
  ["ranking", "Ranking", rankingSection],
  ["suspects", "Conflicts and suspects", suspectsSection],
  ["levels", "Levels", levelsSection],
  ["truth", "Against the truth", truthSection],
  ["figures", "Figures and their repair", figuresSection],
  ["checks", "Other checks", otherChecksSection],
  ["tolerance", "Other tolerances", toleranceSection],
  ["notes", "Notes", notesSection],
];
