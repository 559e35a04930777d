// What is shown is a selection of runs, a target and a subgroup. The address holds it by name, so it can be sent.

class Selection {
  constructor(hash) {
    this.names = Object.fromEntries(new URLSearchParams(hash.slice(1)));
    this.section = this.names.section;
    delete this.names.section;
    const { run, model, target, subgroup } = this.names;
    this.run = run == null ? (hasRuns ? null : 0) : runs.name.indexOf(run);
    this.model = model;
    this.target = target;
    const wording = subgroup == null ? null : subgroups.group.findIndex((_, each) => subgroupName(each) === subgroup);
    this.group = wording == null ? null : (subgroups.group[wording] ?? -1);
    this.isWhole = [run, model, target, subgroup].every((each) => each == null);
    this.isCase = this.run != null && target != null;
  }

  get exists() {
    const known = (name, names) => name == null || names.includes(name);
    return this.run !== -1 && this.group !== -1 && known(this.target, targets.target) && known(this.model, runs.model);
  }

  /** The rows of a table that it takes in. */
  rows(table) {
    return rowsOf(table).filter(
      (row) =>
        (this.run == null || table.run[row] === this.run) &&
        (this.model == null || runs.model[table.run[row]] === this.model) &&
        (this.target == null || table.target[row] === this.target) &&
        (this.group == null || !table.subgroup || subgroups.group[table.subgroup[row]] === this.group),
    );
  }
}

function address(names) {
  const given = Object.entries(names).filter(([name, value]) => value != null && (name !== "run" || hasRuns));
  return `#${new URLSearchParams(given)}`;
}

const link = (names, ...children) => element("a", { href: address(names) }, ...children);

/** Columns that name a row's run, target and subgroup. Each leads to what the row has said so far. */
function namingColumns(table, rows, selection) {
  const run = (row) => (table.run ? runs.name[table.run[row]] : selection.names.run);
  const target = (row) => table.target[row];
  const subgroup = (row) => subgroupName(table.subgroup[row]);
  const outcome = (row) => table.outcome?.[row];
  return present([
    table.run && selection.run == null && wide("Run", run, (row) => link({ run: run(row) }, run(row))),
    selection.target == null &&
      wide("Target", target, (row) => [
        link({ run: run(row), target: target(row) }, target(row)),
        element("small", {}, targetWords.get(target(row))),
      ]),
    rows.some((row) => table.subgroup?.[row]) &&
      wide("Subgroup", subgroup, (row) =>
        link({ run: run(row), target: target(row), subgroup: subgroup(row) }, subgroupWords(table.subgroup[row])),
      ),
    rows.some(outcome) && words("Outcome", outcome),
  ]);
}
