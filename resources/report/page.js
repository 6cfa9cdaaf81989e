
"use strict";
// Everything from the run reaches the page through `element`, as text and never as markup.
const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("data").textContent);
const calls = new Map(run.calls.map((call) => [call.id, call]));
const PAGE = 500;
let selected = null;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}
const cell = (text, className) => element("td", className, text);
const row = (...cells) => element("tr", "", ...cells);
const failed = (call) => call.outcome !== "ok";

function makeClickable(target, action) {
  target.tabIndex = 0;
  target.onclick = action;
  target.onkeydown = (event) => event.key === "Enter" && action();
  return target;
}

// Fills a table one page at a time, with a button that adds the next page.
function fill(body, items, makeRow, from = 0) {
  if (from === 0) body.replaceChildren();
  body.append(...items.slice(from, from + PAGE).map(makeRow));
  if (items.length <= from + PAGE) return;
  const more = row(cell(element("button", "", `Show more (${items.length - from - PAGE} remaining)`)));
  more.firstChild.colSpan = 5;
  more.onclick = () => { more.remove(); fill(body, items, makeRow, from + PAGE); };
  body.append(more);
}

function reveal(target) {
  const pane = target.closest(".pane");
  const top = target.getBoundingClientRect().top - pane.getBoundingClientRect().top;
  if (top < 30 || top > pane.clientHeight - 30) pane.scrollTop += top - pane.clientHeight / 2;
}

function storyRow([time, host, mark, text, tone, aside]) {
  const words = element("td", "", element("span", tone, text), element("span", "quiet", aside && `  ${aside}`));
  return row(cell(time, "quiet"), cell(host, "quiet"), cell(mark, tone), words);
}

function showSource(number, line) {
  if (!run.sources[number]) return;
  byId("files").value = number;
  const flagged = new Set(run.findings.filter((it) => it.source === number).map((it) => it.line));
  byId("source").replaceChildren();
  run.sources[number].lines.forEach((pieces, at) => {
    const marks = `${at + 1 === line ? "selected" : ""} ${flagged.has(at + 1) ? "flagged" : ""}`;
    const spans = pieces.map(([kind, text]) => (kind ? element("span", kind, text) : text));
    byId("source").append(element("div", marks.trim(), ...spans));
  });
  const current = byId("source").querySelector(".selected");
  if (current) reveal(current);
}

function showCalls() {
  const wanted = byId("filter").value.toLowerCase();
  const shown = run.calls.filter((call) => (failed(call) || !byId("only-failed").checked)
    && `${call.hook} ${call.host} ${call.subject} ${call.result}`.toLowerCase().includes(wanted));
  fill(byId("calls"), shown, (call) => {
    const hook = cell(call.hook, "dot");
    hook.style.setProperty("--hue", `var(--${call.family})`);
    const made = row(cell(call.clock, "quiet"), hook, cell(call.host), cell(call.subject), cell(call.outcome, failed(call) ? "bad" : ""));
    made.dataset.call = call.id;
    made.classList.toggle("selected", call === selected);
    return makeClickable(made, () => select(call));
  });
}

function select(call) {
  selected = call;
  for (const line of byId("calls").children) {
    if (line.classList.toggle("selected", line.dataset.call === String(call.id))) reveal(line);
  }
  const part = (title, className, rows) => (rows.length ? [element("h3", "", title), element("table", className, ...rows.slice(0, PAGE))] : []);
  const stack = (values) => values.map(([type, name, text], at) => row(cell(at + 1, "quiet"), cell(type, "quiet"), cell(name, "f"), cell(text)));
  const facts = [
    ["Result", call.result, failed(call) ? "bad" : "good"], ["Interpretation", call.reading],
    ["Ran", `at ${call.clock} for ${call.took}, as ${call.user} in ${call.thread}`], ["Deadline", call.allowed],
    ["Last line", call.file && `${call.file}:${call.line}`],
  ].filter(([, text]) => text);
  byId("call-title").replaceChildren(call.hook, element("span", "hint", [call.host, call.subject].filter(Boolean).join(" · ")));
  byId("call").replaceChildren(
    ...part("Summary", "", facts.map(([name, text, tone]) => row(cell(name, "quiet"), cell(text, tone)))),
    ...part("Lua C stack before the call", "values", stack(call.stack_in)),
    ...part("Lua C stack after the call", "values", stack(call.stack_out)),
    ...part("Lua call stack at the error", "values", call.frames.map(([name, place, locals]) => row(cell(name, "f"), cell(place, "quiet"), cell(locals)))),
    ...part("Payload", "values", call.payload === null ? [] : [row(cell(call.payload)), row(cell(call.hex, "quiet"))]),
    ...part("Effects", "story", call.did.map(storyRow)),
  );
  showSource(call.source, call.line);
  draw();
}

// The timeline. Only the lanes in view are drawn, on a canvas that stays fixed while they scroll.
const LABELS = 110, AXIS = 26, LANE = 24, MARGIN = 14;
const canvas = byId("timeline"), scroller = byId("timeline-view");
const lanes = [
  ...run.lanes.map(([name, ids]) => ({ name, spans: ids.map((id) => calls.get(id)) })),
  ...run.jobs.map(([name, states]) => ({ name, spans: states.map(([start, end, state, words]) => ({ start, end, state, words })) })),
];
lanes.forEach((lane, at) => lane.spans.forEach((span) => { span.lane = at; }));
const whole = Math.max(run.seconds, 0.001);
const view = { start: 0, length: whole };
const room = () => canvas.clientWidth - LABELS - MARGIN;
const xOf = (time) => LABELS + ((time - view.start) / view.length) * room();
const timeOf = (x) => view.start + ((x - LABELS) / room()) * view.length;
const yOf = (lane) => AXIS + lane * LANE - scroller.scrollTop;

function setView(start, length) {
  view.length = Math.min(Math.max(length, 0.0001), whole);
  view.start = Math.min(Math.max(start, 0), whole - view.length);
  draw();
}
const zoom = (factor, about) => setView(about - (about - view.start) * factor, view.length * factor);

function drawSpan(pen, colour, span) {
  const left = Math.max(xOf(span.start), LABELS - 2), right = Math.min(xOf(span.end), canvas.clientWidth + 2);
  if (right < LABELS - 1 || left > canvas.clientWidth || (span.state && right - left < 1)) return;
  const top = yOf(span.lane) + 3, width = Math.max(right - left - 1, 3), bad = span.hook && failed(span);
  pen.fillStyle = colour(span.state ? (span.state === "RUNNING" ? "running" : "job") : bad ? "bad" : span.family);
  pen.beginPath();
  pen.roundRect(left, top, width, LANE - 6, 2);
  pen.fill();
  const label = span.state || `${bad ? "✗ " : ""}${span.hook}`;
  if (width > 30) {
    const fits = Math.floor(((width - 10) / pen.measureText(label).width) * label.length);
    pen.fillStyle = colour(span.state ? "text" : "ink");
    pen.fillText(fits >= label.length ? label : `${label.slice(0, Math.max(fits - 2, 1))}…`, left + 5, top + 13);
  }
  if (span !== selected) return;
  pen.strokeStyle = colour("text");
  pen.strokeRect(left - 1.5, top - 1.5, width + 3, LANE - 3);
  pen.fillStyle = colour("bad");
  if (span.deadline !== null) pen.fillRect(xOf(span.deadline) - 1, top - 3, 2, LANE);
}

// Draws arrows for the selected job's payload, to its first call on each host and to the selected call.
function drawFlows(pen, colour) {
  const reached = new Set();
  for (const [maker, taker] of run.flows.map((ids) => ids.map((id) => calls.get(id)))) {
    if (!selected || maker.job !== selected.job) continue;
    const way = `${maker.id} ${taker.host}`;
    if (taker !== selected && (reached.has(way) || taker.host === maker.host)) continue;
    reached.add(way);
    const from = xOf(maker.end), to = xOf(taker.start), y = yOf(taker.lane) + LANE / 2;
    pen.strokeStyle = pen.fillStyle = colour("quiet");
    pen.beginPath();
    pen.moveTo(from, yOf(maker.lane) + LANE / 2);
    pen.bezierCurveTo(from + 20, yOf(maker.lane) + LANE / 2, to - 20, y, to, y);
    pen.stroke();
    pen.fill(new Path2D(`M${to} ${y}l-6 -3v6z`));
  }
}

function draw() {
  const height = Math.min(AXIS + lanes.length * LANE + 6, 440), width = canvas.clientWidth;
  byId("timeline-room").style.height = `${AXIS + lanes.length * LANE + 6}px`;
  canvas.style.height = `${height}px`;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d"), style = getComputedStyle(canvas);
  const colour = (role) => style.getPropertyValue(`--${role}`);
  const paint = (role, ...box) => { pen.fillStyle = colour(role); pen.fillRect(...box); };
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  const rough = (view.length * 110) / Math.max(room(), 1), decade = 10 ** Math.floor(Math.log10(rough));
  const tick = decade * [1, 2, 5, 10].find((times) => times * decade >= rough), ticks = [];
  for (let n = Math.ceil(view.start / tick); n * tick <= view.start + view.length; n++) ticks.push(n * tick);
  for (const time of ticks) paint("rule", xOf(time), AXIS, 1, height);
  const first = Math.floor(scroller.scrollTop / LANE), visible = lanes.slice(first, first + Math.ceil(height / LANE));
  drawFlows(pen, colour);
  const spans = visible.flatMap((lane) => lane.spans), onTop = (span) => span === selected || (span.hook && failed(span));
  for (const span of [...spans.filter((it) => !onTop(it)), ...spans.filter(onTop)]) drawSpan(pen, colour, span);
  paint("card", 0, 0, LABELS - 4, height);
  pen.fillStyle = colour("text");
  visible.forEach((lane, at) => pen.fillText(lane.name, 14, yOf(first + at) + 16, LABELS - 22));
  paint("card", 0, 0, width, AXIS);
  pen.fillStyle = colour("quiet");
  for (const time of ticks) if (xOf(time) < width - 50) pen.fillText(`${Number(time.toFixed(6))} s`, xOf(time), 18);
}

function spanAt({ offsetX, offsetY }) {
  const lane = lanes[Math.floor((offsetY + scroller.scrollTop - AXIS) / LANE)];
  const distance = (span) => Math.max(xOf(span.start) - offsetX, offsetX - xOf(span.end), 0);
  return lane?.spans.filter((span) => distance(span) < 6).sort((a, b) => distance(a) - distance(b))[0];
}

let dragged = 0;
canvas.onpointerdown = () => { dragged = 0; };
canvas.onpointermove = (event) => {
  if (event.buttons) {
    dragged += Math.abs(event.movementX);
    setView(view.start - (event.movementX / room()) * view.length, view.length);
  }
  const span = spanAt(event);
  canvas.title = span ? span.words || `${span.hook} (${span.subject || span.host}): ${span.result}` : "";
  canvas.style.cursor = span?.hook ? "pointer" : "";
};
canvas.onclick = (event) => dragged < 4 && spanAt(event)?.hook && select(spanAt(event));
canvas.onwheel = (event) => {
  if (!event.ctrlKey) return;
  event.preventDefault();
  zoom(event.deltaY > 0 ? 1.3 : 1 / 1.3, timeOf(event.offsetX));
};
scroller.onscroll = window.onresize = matchMedia("(prefers-color-scheme: dark)").onchange = draw;
byId("zoom-in").onclick = () => zoom(0.5, view.start + view.length / 2);
byId("zoom-out").onclick = () => zoom(2, view.start + view.length / 2);
byId("zoom-all").onclick = () => setView(0, whole);
byId("zoom-call").onclick = () => selected && setView(2 * selected.start - selected.end, 3 * (selected.end - selected.start));
byId("filter").oninput = byId("only-failed").onchange = showCalls;
byId("files").onchange = () => showSource(Number(byId("files").value));

document.title = `${run.name} · Slurm Lua Workbench trace`;
byId("name").textContent = run.name;
byId("facts").textContent = run.facts.join(" · ");
byId("verdict").textContent = run.verdict;
byId("verdict").className = run.ok ? "good" : "bad";
byId("note").textContent = run.note;
byId("note").hidden = !run.note;
byId("findings-card").hidden = !run.findings.length;
for (const finding of run.findings) {
  const place = [finding.file, finding.line].filter(Boolean).join(":");
  const head = element("p", "", element("b", finding.severity, `${finding.severity}: ${finding.rule}`), element("span", "place", place));
  const fix = finding.fix ? element("p", "", element("span", "good", "Fix: "), finding.fix) : "";
  byId("findings").append(makeClickable(element("div", "finding", head, element("p", "", finding.message), fix), () => {
    if (calls.has(finding.call)) select(calls.get(finding.call));
    showSource(finding.source, finding.line);
    byId("source").scrollIntoView({ block: "nearest" });
  }));
}
run.sources.forEach((source, number) => byId("files").append(new Option(source.name, number)));
fill(byId("story"), run.story, storyRow);
showCalls();
showSource(0);
const opening = run.calls.find(failed) || run.calls.find((call) => call.payload !== null) || run.calls[0];
if (opening) select(opening);
else byId("call").append(element("p", "quiet empty", "No hook was called in this run."));
draw();
