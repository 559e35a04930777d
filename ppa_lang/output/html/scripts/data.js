// The embedded tables. Each is unpacked when it is first needed, into an array for each column.

const unpacked = new Map();
const isEmbedded = (name) => Boolean(document.getElementById(`table-${name}`));

function embedded(name) {
  if (!unpacked.has(name)) unpacked.set(name, unpack(document.getElementById(`table-${name}`).textContent));
  return unpacked.get(name);
}

async function unpack(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  const columns = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  for (const [name, column] of Object.entries(columns)) {
    if (column?.codes) columns[name] = column.codes.map((code) => column.labels[code]);
  }
  return columns;
}

/** Gives a function from a row to its cell, for any column's name. */
const columnsOf = (table) => (column) => (row) => table[column][row];
const rowsOf = (table) => Object.values(table)[0].map((_, index) => index);

const [about, runs, targets, subgroups, conditions] = await Promise.all(
  ["about", "runs", "targets", "subgroups", "conditions"].map(embedded),
);
const hasRuns = runs.name.length > 1;
const targetWords = new Map(targets.target.map((name, index) => [name, targets.words[index]]));

const conditionsOf = (subgroup, column) => subgroups.conditions[subgroup].map((each) => conditions[column][each]);
const subgroupName = (subgroup) => conditionsOf(subgroup, "name").join(" & ") || "all";
const subgroupWords = (subgroup) => conditionsOf(subgroup, "words").join("; ") || "everyone";
