// The sections that list figures: the averages of levels, and each figure with its repair.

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
