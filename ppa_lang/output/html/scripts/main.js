// Shows the selection that the address names.

const main = document.querySelector("main");
const view = document.getElementById("view");
let current;

function go(hash) {
  location.hash = hash;
  searchBox.value = "";
  found.replaceChildren();
}

async function heading(selection) {
  const { run, model, target } = selection.names;
  const whole = link({}, "The whole study");
  if (!selection.exists)
    return [element("h1", { tabindex: -1 }, "This report has nothing of that name."), element("p", {}, whole)];
  const subgroup = selection.group == null ? null : subgroupWords(selection.group);
  const title = [
    target && (targetWords.get(target) || target),
    subgroup && `subgroup: ${subgroup}`,
    target ? null : (run ?? model),
  ];
  const wider = [
    whole,
    run && (target || subgroup) && link({ run }, run),
    target && (subgroup ? link({ run, target }, target) : run && link({ target }, `${target} in every run`)),
  ];
  const trail = element(
    "p",
    {},
    present(wider).flatMap((each, index) => [index > 0 && " › ", each]),
  );
  const { verdict, text } = await standing(selection);
  const box = element(
    "div",
    { class: `verdict ${verdict}` },
    element("h1", { tabindex: -1 }, present(title).join(", ")),
    element("p", {}, text),
  );
  return [trail, box];
}

async function standing(selection) {
  const cases = await embedded("cases");
  const own = selection.rows(cases);
  const violations = selection.rows(await embedded("violations")).length;
  const listed = violations ? `${counted(violations, "violation")} below.` : "No violation is listed here.";
  const elsewhere =
    selection.group != null && " Its figures may also enter a violation of a wider group, or of a rule.";
  if (selection.group != null || selection.run == null)
    return { verdict: violations ? "inconsistent" : "", text: [listed, elsewhere] };
  const [table, row] = selection.isCase ? [cases, own[0]] : [runs, selection.run];
  if (row == null) return { verdict: "", text: "The page has no verdict on this." };
  const verdict = table.verdict[row];
  const tally = `${figure(table.violated[row] ?? 0)} of ${counted(table.checks[row] ?? 0, "check")} violated.`;
  const blame = verdict === "inconsistent" &&
    !table.violated[row] && [
      " The fault is in the shares, or in a related target: see ",
      link({ run: selection.names.run }, "the whole run"),
      ".",
    ];
  return { verdict, text: [verdict ? `${verdict[0].toUpperCase()}${verdict.slice(1)}: ${tally}` : tally, blame] };
}

async function render(selection) {
  const top = selection.isWhole ? [] : await heading(selection);
  const contents = selection.exists ? await Promise.all(SECTIONS.map(([, , content]) => content(selection))) : [];
  if (selection !== current) return;
  const filled = SECTIONS.map(([name, title], index) => ({ name, title, content: contents[index] })).filter(
    (each) => each.content,
  );
  const list = filled.map(({ name, title }) => link({ ...selection.names, section: name }, title));
  const leftOut =
    document.getElementById("left-out") &&
    link({ ...selection.names, section: "left-out" }, "What this page leaves out");
  const sections = filled.map(({ name, title, content }) =>
    element("section", { id: name }, element("h2", { tabindex: -1 }, title), content),
  );
  document.getElementById("summary").hidden = !selection.isWhole;
  view.replaceChildren(
    ...present([top, filled.length > 0 && element("nav", { "aria-label": "Contents" }, list, leftOut), sections]),
  );
}

async function show() {
  const [before, selection] = [current, new Selection(location.hash)];
  const isNew = !before || address(before.names) !== address(selection.names);
  if (isNew) {
    main.setAttribute("aria-busy", true);
    await render((current = selection));
    main.setAttribute("aria-busy", false);
    if (before) scrollTo(0, 0);
    if (before) view.querySelector("h1")?.focus();
    await drawCharts();
  }
  const section = selection.section && document.getElementById(selection.section);
  section?.scrollIntoView();
  section?.querySelector("h2").focus({ preventScroll: true });
}

// In a notebook's frame, a plain link would load the notebook.
document.addEventListener("click", (event) => {
  const hash = event.target.closest("a[href^='#']")?.getAttribute("href");
  if (!hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (hash === location.hash) show();
  go(hash);
});
addEventListener("hashchange", show);
show();
