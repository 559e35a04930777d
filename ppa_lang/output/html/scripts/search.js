// Finds runs, targets and subgroups by any words of their names or wordings.

const MOST_FOUND = 8;
const searchBox = document.getElementById("search");
const found = document.getElementById("found");
let searchable;

function everythingByKind() {
  const entry = (names, label, more = "") => ({ names, label, text: `${label} ${more}`.toLowerCase() });
  const firstWordings = rowsOf(subgroups).filter((each) => subgroups.group[each] === each);
  return {
    Targets: targets.target.map((target, row) =>
      entry({ target }, [target, targets.words[row]].filter(Boolean).join(": ")),
    ),
    Subgroups: firstWordings.map((each) =>
      entry({ subgroup: subgroupName(each) }, subgroupWords(each), subgroupName(each)),
    ),
    Runs: hasRuns ? runs.name.map((run) => entry({ run }, run)) : [],
  };
}

function search() {
  const wanted = searchBox.value
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  const lists = Object.entries((searchable ??= everythingByKind())).map(([kind, entries]) => {
    const matches = entries.filter(({ text }) => wanted.every((word) => text.includes(word)));
    // The shortest match is the likeliest to be meant: `item=1` before `item=10`.
    const best = sorted(matches, ({ label }) => label.length, false).slice(0, MOST_FOUND);
    const rest = matches.length > MOST_FOUND && element("small", {}, `and ${figure(matches.length - MOST_FOUND)} more`);
    return best.length > 0 && [element("h3", {}, kind), best.map(({ names, label }) => link(names, label)), rest];
  });
  found.replaceChildren(
    ...(!wanted.length ? [] : lists.some(Boolean) ? present(lists) : [sentence("Nothing has these words.")]),
  );
}

searchBox.addEventListener("input", search);
searchBox.addEventListener("keydown", ({ key }) => key === "Enter" && found.querySelector("a")?.click());
