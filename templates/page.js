// Draws the timelines on one canvas, and what is pointed at on a second above it, so that pointing redraws little.
// Text from the kernel is only ever set as textContent or drawn.
"use strict";

const LANES = ["Matrix", "VALU", "SALU", "LDS", "Memory"];
const GUTTER = 84, MARGIN = 8, AXIS = 22, TITLE = 28, LANE = 20, STRIP = 16, CHART = 68;
const MOST_PIXELS_A_CYCLE = 48, LISTED = 4, MOST_CURVES = 64, MOST_GROUP_ROWS = 12;

const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const backdrop = byId("backdrop"), canvas = byId("timeline"), detail = byId("detail");
const sum = numbers => numbers.reduce((total, one) => total + one, 0);
const most = numbers => numbers.reduce((largest, one) => Math.max(largest, one), 0);
const isShort = group => group.steps.length < group.size;
const opcodeOf = step => trace.steps[step].text.split(" = ").at(-1).split(" ")[0];

let trace, panels, users, cycles, width, height, colors, pen;
// The cycles in view, the instruction that is pointed at, and a drag under way.
let view = { start: 0, span: 1 }, focus = null, pinned = false, drag = null;

function element(tag, text, ...children) {
  const node = document.createElement(tag);
  node.textContent = text;
  node.append(...children);
  return node;
}

// ---- What is shown -------------------------------------------------------------------------------------------

function show(index) {
  trace = data.traces[index];
  users = trace.steps.map(() => []);
  trace.steps.forEach((step, to) => step.inputs.forEach(([from, how]) => users[from].push([to, how])));
  cycles = most(trace.orders.map(order => order.cycles));
  height = AXIS;
  panels = trace.orders.map(layOut);
  view = { start: 0, span: cycles };
  pinned = false;
  byId("function").textContent = `${trace.function} (${trace.cpu})`;
  showFigures();
  showLegend();
  resize();
}

// Gives an order its rows, below those that are there, and its tables by step.
function layOut(order) {
  const panel = { order, top: height, places: [], stalls: [] };
  order.issues.forEach(([step], place) => (panel.places[step] = place));
  order.stalls.forEach(([step, length, reason, from]) => (panel.stalls[step] = { length, reason, from }));
  panel.time = step => order.issues[panel.places[step]][1];
  panel.lanes = height + TITLE;
  panel.stallRow = panel.lanes + LANES.length * LANE;
  // Pipelines of one sync id lie in different regions, so they can share a row.
  panel.syncIds = [...new Set(trace.pipelines.map(pipeline => pipeline.sync_id))].slice(0, MOST_GROUP_ROWS);
  panel.groupRows = panel.stallRow + LANE;
  panel.groups = order.filled.flatMap((filled, index) => groupSpans(panel, trace.pipelines[index], filled));
  panel.chart = panel.groupRows + panel.syncIds.length * STRIP + 4;
  height = panel.bottom = panel.chart + (order.registers.length ? CHART : 0) + 4;
  return panel;
}

// Each group with the steps that fill it. An empty one stands where the group before it ends.
function groupSpans(panel, pipeline, filled) {
  const row = panel.syncIds.indexOf(pipeline.sync_id);
  const groups = pipeline.groups.map(([mask, size], index) => ({ pipeline, row, index, mask, size, steps: [] }));
  filled.forEach(([step, group]) => groups[group].steps.push(step));
  let end = filled.length ? panel.time(filled[0][0]) : 0;
  for (const group of groups) {
    group.start = group.steps.length ? panel.time(group.steps[0]) : end;
    end = group.end = group.steps.length ? panel.time(group.steps.at(-1)) + 1 : end;
  }
  return groups;
}

function showFigures() {
  const asked = sum(trace.pipelines.flatMap(pipeline => pipeline.groups.map(group => group[1])));
  const busy = order => Math.min(100, Math.floor((100 * trace.matrix_busy) / order.cycles));
  const figures = [
    [trace.is_loop ? "Modelled cycles a trip" : "Modelled cycles", order => order.cycles, "", -1],
    trace.matrix_busy && ["Matrix unit busy", busy, "%", 1],
    ["Stalled cycles", order => sum(order.stalls.map(stall => stall[1])), "", -1],
    asked && [`Slots filled, of ${asked}`, order => sum(order.filled.map(filled => filled.length)), "", 1],
    trace.orders[0].registers.length && ["Vector registers live", order => most(order.registers), "", 0],
  ];
  byId("figures").replaceChildren(...figures.filter(Boolean).map(([name, of, unit, better]) => {
    const values = trace.orders.map(of), now = element("b", values.at(-1) + unit);
    const gain = (values.at(-1) - values[0]) * better;
    now.className = gain > 0 ? "good" : gain < 0 ? "bad" : "";
    return element("div", "", element("small", name), values.length > 1 ? `${values[0]}${unit} → ` : "", now);
  }));
}

function showLegend() {
  byId("legend").replaceChildren(...data.reasons.flatMap((name, reason) => {
    const totals = trace.orders.map(order => sum(order.stalls.map(stall => (stall[2] === reason ? stall[1] : 0))));
    const swatch = element("i", "");
    swatch.style.background = `var(--stall${reason})`;
    return sum(totals) ? [element("li", "", swatch, name, element("span", totals.join(" → ")))] : [];
  }));
  if (panels.some(panel => panel.groups.some(isShort))) {
    byId("legend").append(element("li", "", element("b", "✕"), "group with an empty slot"));
  }
}

// ---- Drawing -------------------------------------------------------------------------------------------------

const scale = () => (width - GUTTER - MARGIN) / view.span;
const xOf = time => GUTTER + (time - view.start) * scale();
const timeAt = x => view.start + (x - GUTTER) / scale();
const laneTop = (panel, step) => panel.lanes + (trace.steps[step].lane ?? 2) * LANE;

function resize() {
  const style = getComputedStyle(canvas), known = {};
  colors = name => (known[name] ??= style.getPropertyValue(`--${name}`));
  width = canvas.clientWidth;
  for (const layer of [backdrop, canvas]) {
    layer.style.height = `${height}px`;
    [layer.width, layer.height] = [width * devicePixelRatio, height * devicePixelRatio];
    layer.getContext("2d").scale(devicePixelRatio, devicePixelRatio);
  }
  look(view.start, view.span);
}

// Clears a layer, and draws on it: first anywhere, then only where the cycles are.
function paint(layer, anywhere, clipped) {
  pen = layer.getContext("2d");
  pen.clearRect(0, 0, width, height);
  pen.textBaseline = "middle";
  anywhere();
  pen.save();
  pen.beginPath();
  pen.rect(GUTTER, 0, width - GUTTER - MARGIN, height);
  pen.clip();
  clipped();
  pen.restore();
}

// A test of whether a mark is in view and the first at its pixel. It bounds the drawing by the width.
function onePerPixel() {
  const last = new Map();
  return (row, start, length) => {
    const [x, across] = [Math.floor(xOf(start)), length * scale()];
    if (x > width || x + across < GUTTER - 8 || (across < 1 && last.get(row) === x)) return false;
    last.set(row, x);
    return true;
  };
}

function label(text, x, y, color = "faint", align = "left", font = "11px") {
  Object.assign(pen, { fillStyle: colors(color), textAlign: align, font: `${font} system-ui, sans-serif` });
  pen.fillText(text, x, y);
}

function box(color, x, y, across, down) {
  pen.fillStyle = colors(color);
  pen.fillRect(x, y, across, down);
}

// A span of cycles, with a gap to its neighbour where there is room, and its name where that fits.
function bar(color, start, length, y, down, text = "", ink = "card") {
  const x = xOf(start), across = length * scale();
  box(color, x, y, across > 3 ? across - 1 : Math.max(across, 1), down);
  if (text && across > text.length * 6.2 + 4) label(text, x + across / 2, y + down / 2 + 0.5, ink, "center", "10px");
}

function draw() {
  paint(backdrop, () => panels.forEach(drawRows), () => {
    drawAxis();
    for (const panel of panels) {
      drawIssues(panel);
      drawGroups(panel);
      if (panel.order.registers.length) drawRegisters(panel);
    }
  });
}

function drawRows(panel) {
  label(panel.order.name, 0, panel.top + TITLE / 2 + 2, "ink", "left", "600 13px");
  [...LANES, "Stalls"].forEach((name, row) => {
    if (row % 2 === 0) box("band", GUTTER, panel.lanes + row * LANE, width - GUTTER - MARGIN, LANE);
    label(name, GUTTER - 8, panel.lanes + (row + 0.5) * LANE, "faint", "right");
  });
  panel.syncIds.forEach((id, row) => {
    const name = panel.syncIds.length > 1 ? `Groups ${id}` : "Groups";
    label(name, GUTTER - 8, panel.groupRows + (row + 0.5) * STRIP, "faint", "right");
  });
  if (panel.order.registers.length) label("Registers", GUTTER - 8, panel.chart + CHART / 2, "faint", "right");
}

function drawAxis() {
  const rough = Math.max(1, 80 / scale()), power = 10 ** Math.floor(Math.log10(rough));
  const tick = [1, 2, 5, 10].map(factor => factor * power).find(step => step >= rough);
  for (let time = Math.floor(view.start / tick) * tick; time <= view.start + view.span; time += tick) {
    if (xOf(time) < width - MARGIN - 40) label(time ? String(time) : "cycle 0", xOf(time) + 3, AXIS / 2 + 4);
    panels.forEach(panel => box("rule", xOf(time), panel.lanes, 1, panel.bottom - panel.lanes - 4));
  }
}

function drawStep(panel, step) {
  const own = trace.steps[step], name = scale() > 8 ? opcodeOf(step) : "";
  if (own.lane !== null) bar(`lane${own.lane}`, panel.time(step), own.width, laneTop(panel, step) + 3, LANE - 6, name);
}

function drawIssues(panel) {
  const shows = onePerPixel();
  for (const [step, time] of panel.order.issues) {
    const own = trace.steps[step], stall = panel.stalls[step];
    if (shows(own.lane, time, own.width)) drawStep(panel, step);
    if (stall && shows("stalls", time - stall.length, stall.length)) {
      bar(`stall${stall.reason}`, time - stall.length, stall.length, panel.stallRow + 3, LANE - 6);
    }
  }
  const end = xOf(panel.order.cycles) - 1, atEdge = end > width - 100;
  box("ink", end, panel.lanes - 14, 1, panel.bottom - panel.lanes + 10);
  label(`${panel.order.cycles} cycles`, end + (atEdge ? -5 : 5), panel.lanes - 8, "ink", atEdge ? "right" : "left");
}

function drawGroups(panel) {
  const groups = panel.groups.filter(group => group.row >= 0), shows = onePerPixel();
  const top = group => panel.groupRows + group.row * STRIP + 2;
  pen.globalAlpha = 0.55;
  for (const group of groups) {
    const [first] = group.steps, length = group.end - group.start;
    if (first === undefined || !shows(group.row, group.start, length)) continue;
    const name = `${group.mask} ×${group.steps.length}`;
    bar(`lane${trace.steps[first].lane ?? 2}`, group.start, length, top(group), STRIP - 4, name, "ink");
  }
  pen.globalAlpha = 1;
  for (const group of groups.filter(group => isShort(group) && shows(`short ${group.row}`, group.end, 0))) {
    label("✕", xOf(group.end), top(group) + STRIP / 2 - 1, "bad", "center", "700 13px");
  }
}

// The live vector registers, below the occupancy steps that are near enough to matter.
function drawRegisters(panel) {
  const all = trace.orders.flatMap(order => order.registers), peak = most(all);
  const above = trace.occupancy_steps.map(step => step[1]).filter(limit => limit >= peak);
  const ceiling = above.length ? Math.min(...above) : peak;
  const floor = Math.max(0, all.reduce((least, one) => Math.min(least, one)) - Math.max(4, (ceiling - peak) / 4 + peak / 16));
  const base = panel.chart + CHART, yOf = count => base - ((count - floor) / (ceiling - floor || 1)) * (CHART - 14);
  const { issues, registers } = panel.order, right = Math.min(width - MARGIN, xOf(panel.order.cycles));
  // Each column of pixels shows the most that is live during it.
  for (let x = GUTTER, place = 0; x < right; x++) {
    while (issues[place + 1]?.[1] <= timeAt(x)) place++;
    let live = registers[place];
    for (let next = place + 1; issues[next]?.[1] < timeAt(x + 1); next++) live = Math.max(live, registers[next]);
    box("rule", x, yOf(live), 1, base - yOf(live));
    box("faint", x, yOf(live), 1, 1);
  }
  let labelled = Infinity;
  for (const [waves, limit] of trace.occupancy_steps.toReversed()) {
    if (limit <= floor || limit > ceiling) continue;
    for (let x = GUTTER; x < right; x += 8) box("good", x, yOf(limit), 4, 1);
    if (labelled - yOf(limit) < 12) continue;
    labelled = yOf(limit);
    label(`${waves} wave${waves > 1 ? "s" : ""} up to ${limit}`, right - 5, labelled - 6, "good", "right");
  }
  const own = most(registers), x = xOf(issues[registers.indexOf(own)][1]);
  box("ink", x - 1.5, yOf(own) - 1.5, 3, 3);
  if (x < width) label(`peak ${own}`, Math.min(x, right - 28), base - 8, "ink", "center");
}

const neighbours = step => [...trace.steps[step].inputs, ...users[step]];

function drawDependences(panel) {
  const middle = step => laneTop(panel, step) + LANE / 2;
  const curve = (from, to, how, color) => {
    const [x0, x1] = [xOf(panel.time(from) + Math.min(1, trace.steps[from].width) / 2), xOf(panel.time(to))];
    const lift = Math.min(22, 6 + Math.abs(x1 - x0) / 8);
    pen.strokeStyle = colors(color);
    pen.setLineDash(how === "result" ? [] : [3, 3]);
    pen.beginPath();
    pen.moveTo(x0, middle(from));
    pen.bezierCurveTo(x0, middle(from) - lift, x1, middle(to) - lift, x1, middle(to));
    pen.stroke();
  };
  const { step } = focus, own = trace.steps[step], [, time, done] = panel.order.issues[panel.places[step]];
  pen.globalAlpha = 0.4;
  box("card", GUTTER, panel.lanes, width, LANES.length * LANE);
  pen.globalAlpha = 1;
  [step, ...neighbours(step).map(([other]) => other)].forEach(near => drawStep(panel, near));
  pen.lineWidth = 1;
  own.inputs.slice(0, MOST_CURVES).forEach(([from, how]) => curve(from, step, how, "ink"));
  users[step].slice(0, MOST_CURVES).forEach(([to, how]) => curve(step, to, how, "good"));
  pen.setLineDash([]);
  box(`lane${own.lane ?? 2}`, xOf(time), laneTop(panel, step) + LANE - 2, (done - time) * scale(), 2);
  Object.assign(pen, { strokeStyle: colors("ink"), lineWidth: 2 });
  pen.strokeRect(xOf(time) - 1, laneTop(panel, step) + 2, Math.max(own.width * scale(), 2) + 1, LANE - 4);
}

// ---- The details of an instruction ---------------------------------------------------------------------------

function describe({ panel, step, group }) {
  const own = trace.steps[step], place = panel.places[step], stall = panel.stalls[step];
  const [, time, done] = panel.order.issues[place], live = panel.order.registers[place];
  const timing = `${own.place} · issues in cycle ${time}, done in ${done}${live ? ` · ${live} registers live` : ""}`;
  const parts = [element("code", own.text), element("p", timing)];
  if (stall) {
    const on = stall.from === null ? "" : `, on ${opcodeOf(stall.from)}`;
    parts.push(element("p", `stalls for ${stall.length}: ${data.reasons[stall.reason]}${on}`));
  }
  for (const one of panel.groups.filter(one => one === group || one.steps.includes(step))) {
    const name = `group ${one.index + 1} of sync id ${one.pipeline.sync_id}`;
    parts.push(element("p", `${name} asks for ${one.mask} ×${one.size} and gets ${one.steps.length}`));
  }
  for (const [title, list] of [["Depends on", own.inputs], ["Needed by", users[step]]]) {
    if (!list.length) continue;
    const line = ([other, how]) => element("div", "", element("span", how), element("code", trace.steps[other].text));
    parts.push(element("h3", title), ...list.slice(0, LISTED).map(line));
    if (list.length > LISTED) parts.push(element("p", `and ${list.length - LISTED} more`));
  }
  return parts;
}

function setFocus(next) {
  focus = next;
  detail.hidden = !focus;
  detail.classList.toggle("pinned", pinned);
  if (focus) {
    detail.replaceChildren(...describe(focus));
    placeDetail(focus);
  }
  paint(canvas, () => {}, () => focus && panels.forEach(drawDependences));
}

// Clear of the panel's lanes, so that the dependences stay in sight: past its end, else below, else above.
function placeDetail({ panel, step }) {
  detail.style.left = "0";
  const frame = canvas.getBoundingClientRect(), { offsetWidth: across, offsetHeight: down } = detail;
  const end = frame.left + xOf(panel.order.cycles) + 84, lanes = frame.top + panel.lanes;
  const below = frame.top + panel.groupRows + 4, above = lanes - down - 4;
  let x = Math.max(8, Math.min(frame.left + xOf(panel.time(step)) + 12, frame.right - across));
  let y = below + down > innerHeight && above > 0 ? above : below;
  if (end + across <= innerWidth - 24) [x, y] = [end, Math.min(lanes + 4, frame.top + panel.bottom - down)];
  Object.assign(detail.style, { left: `${scrollX + x}px`, top: `${scrollY + y}px` });
}

// The nearest instruction in the row under the pointer.
function pointedAt(x, y) {
  const panel = panels.find(one => one.lanes <= y && y < one.bottom), time = timeAt(x);
  if (!panel || x < GUTTER) return null;
  const lane = Math.floor((y - panel.lanes) / LANE), row = Math.floor((y - panel.groupRows) / STRIP);
  const own = step => ({ step, start: panel.time(step), end: panel.time(step) + trace.steps[step].width });
  let targets = panel.order.issues.map(([step]) => own(step));
  if (lane < LANES.length) {
    targets = targets.filter(({ step }) => trace.steps[step].lane === lane);
  } else if (lane === LANES.length) {
    targets = panel.order.stalls.map(([step, length]) => ({ step, start: panel.time(step) - length, end: panel.time(step) }));
  } else if (row < panel.syncIds.length) {
    const before = group => panel.order.issues.findLast(issue => issue[1] < group.end) ?? panel.order.issues[0];
    const near = panel.groups.filter(group => group.row === row && Math.abs(time - group.end) * scale() < 7);
    const short = near.find(isShort);
    if (short) return { panel, step: before(short)[0], group: short };
    targets = panel.groups.filter(group => group.row === row).flatMap(group => group.steps.map(own));
  }
  const away = target => Math.max(target.start - time, time - target.end, 0) * scale();
  const nearest = targets.reduce((best, one) => (best && away(best) < away(one) ? best : one), null);
  return nearest && away(nearest) < 8 ? { panel, step: nearest.step } : null;
}

// ---- Input ---------------------------------------------------------------------------------------------------

function look(start, span) {
  view.span = span;
  view.start = Math.max(0, Math.min(start, cycles - span));
  draw();
  setFocus(pinned ? focus : null);
}

function zoom(factor, x = (GUTTER + width) / 2) {
  const span = Math.min(cycles, Math.max(view.span / factor, (width - GUTTER) / MOST_PIXELS_A_CYCLE));
  look(timeAt(x) - ((timeAt(x) - view.start) * span) / view.span, span);
}

function stepBy(places) {
  const panel = focus?.panel ?? panels.at(-1);
  const [step, time] = panel.order.issues[focus ? panel.places[focus.step] + places : 0] ?? [];
  if (step === undefined) return;
  [focus, pinned] = [{ panel, step }, true];
  look(time < view.start || time >= view.start + view.span ? time - view.span / 2 : view.start, view.span);
}

function listen() {
  canvas.onpointerdown = event => (drag = { x: event.clientX, start: view.start, moved: false });
  canvas.onpointermove = event => {
    if (drag && event.buttons && (drag.moved ||= Math.abs(event.clientX - drag.x) > 3)) {
      look(drag.start - (event.clientX - drag.x) / scale(), view.span);
    } else if (!pinned) {
      const next = pointedAt(event.offsetX, event.offsetY);
      if (["panel", "step", "group"].some(part => next?.[part] !== focus?.[part])) setFocus(next);
    }
  };
  canvas.onclick = event => {
    if (drag?.moved) return;
    const next = pointedAt(event.offsetX, event.offsetY);
    pinned = next !== null && !(pinned && next.step === focus.step);
    setFocus(next);
  };
  canvas.onpointerleave = () => pinned || setFocus(null);
  canvas.addEventListener("wheel", event => {
    if (event.ctrlKey || event.metaKey) zoom(Math.exp(-event.deltaY / 200), event.offsetX);
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) look(view.start + event.deltaX / scale(), view.span);
    else return;
    event.preventDefault();
  }, { passive: false });
  canvas.onkeydown = event => {
    const release = () => ((pinned = false), setFocus(null));
    const keys = { ArrowLeft: () => stepBy(-1), ArrowRight: () => stepBy(1), "+": () => zoom(2), "-": () => zoom(0.5), Escape: release };
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    keys[event.key]();
    event.preventDefault();
  };
  byId("in").onclick = () => zoom(2);
  byId("out").onclick = () => zoom(0.5);
  byId("fit").onclick = () => look(0, cycles);
  byId("traces").onchange = event => show(event.target.selectedIndex);
  addEventListener("resize", resize);
  matchMedia("(prefers-color-scheme: dark)").onchange = resize;
}

for (const one of data.traces) {
  byId("traces").append(element("option", `${one.name} · ${one.steps.length} instructions · ${one.function}`));
}
if (data.traces.length) {
  listen();
  show(0);
}
