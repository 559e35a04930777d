// The estimates against a reference.

function methodWords(method) {
  if (method === "direct") return "the direct estimate";
  return method.startsWith("repair") ? "the repaired estimate" : `the average over subgroups (${method})`;
}

function withOutcomes(values, target) {
  const outcomes = targets.outcomes[targets.target.indexOf(target)];
  return values.length > 1
    ? values.map((each, index) => `${figure(each)} ${outcomes[index]}`).join(", ")
    : figure(values);
}

/** Which of these rows' estimates, all of one target, is nearest to the truth, and by how much. */
function nearest(table, rows) {
  const [first] = rows;
  const name = [table.target[first], table.outcome[first]].filter(Boolean).join(": ");
  const truth = table.truth[first] && withOutcomes(table.truth[first], table.target[first]);
  const start = truth ? `For \`${name}\`, the truth is ${truth}.` : `For \`${name}\`, these are means over the runs.`;
  const direct = rows.find((row) => table.method[row] === "direct");
  const others = rows.filter((row) => row !== direct);
  // Pooled rows may be over different runs, so each is measured against the direct estimate in its own.
  const [rival] =
    table.gain?.[others[0]] == null
      ? sorted(others, (row) => table.error[row], false)
      : sorted(others, (row) => table.gain[row], true);
  const [method, error] = [methodWords(table.method[rival ?? direct]), table.error[rival ?? direct]];
  if (direct == null || rival == null) return `${start} The error of ${method} is ${figure(error)}.`;
  const ofDirect = table.direct_error?.[rival] ?? table.error[direct];
  if (figure(ofDirect) === figure(error))
    return `${start} Nothing comes nearer than the direct estimate, whose error is ${figure(error)}.`;
  if (ofDirect < error)
    return `${start} The direct estimate is nearest, with an error of ${figure(ofDirect)}, against ${figure(error)} for ${method}.`;
  return `${start} Nearest is ${method}, with an error of ${figure(error)}, against ${figure(ofDirect)} for the direct estimate.`;
}

async function truthSection(selection) {
  const isPooled = selection.run == null;
  if (!isEmbedded("accuracy") || selection.group != null || (isPooled && selection.model != null)) return null;
  const table = await embedded(isPooled || selection.isWhole ? "accuracy" : "errors");
  const rows = table.run
    ? selection.rows(table)
    : rowsOf(table).filter((row) => (selection.target ?? table.target[row]) === table.target[row]);
  if (!rows.length) return null;
  const of = columnsOf(table);
  const byTarget = [...Map.groupBy(rows, (row) => `${table.target[row]}\n${table.outcome[row]}`).values()];
  const columns = present([
    namingColumns(table, rows, selection),
    wide("Estimate from", of("method"), (row) => methodWords(table.method[row])),
    rows.some(of("truth")) && [number("Estimate", of("estimate")), number("Truth", of("truth"))],
    number("Error", of("error")),
    table.gain && number("Error saved", of("gain"), (row) => percent(table.gain[row])),
  ]);
  return [
    byTarget.slice(0, about.most.charted).map((own) => sentence(nearest(table, own))),
    about.impossible > 0 &&
      aside(`${counted(about.impossible, "run")} are left out, as their true figures are impossible.`),
    sortableTable("truth", columns, rows, { more: selected(selection) }),
    selection.isWhole && chartsOf("truth", { leadsTo: ({ name }) => ({ target: name }) }),
  ];
}
