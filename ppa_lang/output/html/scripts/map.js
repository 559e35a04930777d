// One target of one run as a map. Each subgroup has a tile of the same size, in the shade of its worst check.

const [MOST_QUIET_TILES, MOST_TILES] = [16, 300];

function mapOf(selection, ...tables) {
  const worst = new Map();
  for (const checks of tables) {
    for (const row of sorted(selection.rows(checks), (each) => checks.times[each], true)) {
      const group = subgroups.group[checks.subgroup[row]];
      const [kind, status, times] = [checks.kind[row], checks.status[row], checks.times[row]];
      if (!worst.has(group)) worst.set(group, { subgroup: group, kind, status, times });
    }
  }
  if (!worst.size || !conditions.name.length) return null;
  const paths = new Map();
  for (const each of sorted(
    [...worst.values()],
    ({ subgroup }) => `${subgroups.conditions[subgroup].length} ${subgroupName(subgroup)}`,
  )) {
    const path = conditionsOf(each.subgroup, "split").join(" › ");
    if (!paths.has(path)) paths.set(path, []);
    paths.get(path).push(each);
  }
  return [key(), rowsOfTiles(paths, selection)];
}

/** A large map keeps its room for the violations. */
function rowsOfTiles(paths, selection) {
  let [quiet, drawn, all] = [0, 0, 0];
  const hasRoom = ({ status }) =>
    (status === "violated" || ++quiet <= MOST_QUIET_TILES) && drawn < MOST_TILES && ++drawn;
  const rows = [...paths].map(([path, checks]) => {
    all += checks.length;
    const tiles = checks.filter(hasRoom).map((each) => tile(each, selection));
    return (
      tiles.length > 0 && [
        path && element("div", { class: "path" }, `by ${path}`),
        element("div", { class: "tiles" }, tiles),
      ]
    );
  });
  const rest =
    all > drawn &&
    aside(`${figure(drawn)} of ${counted(all, "subgroup")} are drawn. The target's tables have the others.`);
  return element("div", { class: "map" }, rows, rest);
}

function tile({ subgroup, kind, status, times }, selection) {
  const href = address({ run: runs.name[selection.run], target: selection.target, subgroup: subgroupName(subgroup) });
  const result = {
    violated: () => `${kind}: ${inTolerances(times)}`,
    passed: () => "passed",
    skipped: () => "not checked",
  };
  return element(
    "a",
    { href, class: `tile ${shade(status, times)}` },
    element("b", {}, result[status]()),
    subgroupWords(subgroup),
  );
}

function key() {
  const shades = SHADES.map((times) => badge(shade("violated", times), `${times}× the tolerance or more`));
  return element("p", { class: "key" }, badge("passed", "passed"), shades, badge("skipped", "not checked"));
}
