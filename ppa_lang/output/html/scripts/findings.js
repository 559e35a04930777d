// The sections that say what is wrong: the map, the checks and the suspects.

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

async function otherChecksSection(selection) {
  if (selection.isWhole && (hasRuns || runs.violated[0])) return null;
  const checks = await embedded("checks");
  const rows = selection.rows(checks);
  return rows.length > 0 && checksTable("checks", checks, rows, selection, selection.group == null ? 0 : 5);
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
