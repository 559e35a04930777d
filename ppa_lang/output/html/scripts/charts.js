// Draws the Vega-Lite charts that Python wrote, as wide as the screen allows and in the page's own ink.

const INK = { labelColor: "currentColor", titleColor: "currentColor" };
const ONLY_ERRORS = 1;
const undrawn = new WeakMap();

/** `leadsTo` gives the names of the selection that a mark's datum stands for. `own` replaces parts of the chart. */
function chart(name, { leadsTo, own } = {}) {
  const spec = about.charts[name];
  if (!spec) return null;
  const drawing = element("div", { class: "drawing" });
  const tools = element("div", { class: "tools" });
  undrawn.set(drawing, () => draw(drawing, tools, { ...spec, ...own }, leadsTo));
  return element("figure", { "aria-label": spec.description }, drawing, tools);
}

const chartsOf = (section, options) =>
  element(
    "div",
    { class: "charts" },
    Object.keys(about.charts).map((name) => name.startsWith(section) && chart(name, options)),
  );

async function draw(drawing, tools, spec, leadsTo) {
  if (!drawing.isConnected) return;
  const narrower = spec.width - (drawing.clientWidth - 16);
  const fitted = JSON.parse(JSON.stringify(spec), (key, value) =>
    ["limit", "labelLimit"].includes(key) ? value - narrower : value,
  );
  Object.assign(fitted, { width: "container", autosize: { type: "fit-x", contains: "padding" }, background: null });
  const config = {
    axis: INK,
    legend: INK,
    title: { color: "currentColor" },
    mark: leadsTo ? { cursor: "pointer" } : {},
  };
  // With `ast`, Vega needs no eval, which the page's security policy forbids.
  const options = { renderer: "svg", ast: true, actions: false, tooltip: false, logLevel: ONLY_ERRORS, config };
  const { view } = await vegaEmbed(drawing, fitted, options);
  view.addEventListener(
    "click",
    (_, item) => leadsTo && item?.mark.role === "mark" && go(address(leadsTo(item.datum))),
  );
  tools.append(button("Save as SVG", async () => download("chart.svg", "image/svg+xml", await view.toSVG())));
}

async function drawCharts() {
  for (const drawing of document.querySelectorAll(".drawing")) {
    const drawIt = undrawn.get(drawing);
    undrawn.delete(drawing);
    await drawIt?.();
    await new Promise(setTimeout);
  }
}
