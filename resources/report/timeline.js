// Draws the lanes of the window's timeline. Only the lanes in view are drawn, on a canvas that does not scroll.
// Positions on the time axis are called units. A unit is a microsecond, except in a folded gap.
const AXIS_HEIGHT = 22, LANE_HEIGHT = 20, SPAN_HEIGHT = 16, MARKER_WIDTH = 6, SYMBOL_WIDTH = 12;
const MAX_SHIFT = 30; // A marker moves right by at most this many pixels, so that it does not cover the previous one.
const INSTANT_LENGTH = 1000; // In a shorter view, instant calls have their true length too.
const MIN_ZOOMED_LENGTH = 100;
const TICK_STEPS = [86400e6, 3600e6, 600e6, 60e6, 10e6, 5e6, 1e6, 1e5, 1e4, 1e3, 100, 10, 1];

function interpolate(inputs, outputs, value) {
  const after = Math.min(bisect(inputs, value), inputs.length - 1);
  if (after === 0 || inputs[after] <= value) return outputs[after];
  const fraction = (value - inputs[after - 1]) / (inputs[after] - inputs[after - 1]);
  return outputs[after - 1] + fraction * (outputs[after] - outputs[after - 1]);
}

class Timeline {
  // `page` has `column(name, call)`, `selectCall(call)` and `showLogLine(line)`.
  constructor(data, page) {
    Object.assign(this, { page, arrows: data.arrows, canvas: byId("timeline"), scroller: byId("timeline-view") });
    this.times = runningTotals(data.times);
    this.units = runningTotals(data.units);
    this.total = Math.max(this.units.at(-1), 1);
    this.folds = Array.from(this.times).slice(1).flatMap((time, at) => {
      const [start, end] = [this.units[at], this.units[at + 1]];
      return time - this.times[at] > end - start + 1 ? [{ start, end }] : [];
    });
    this.view = { start: 0, length: this.total };
    this.callSpans = []; // The span of each call.
    this.selected = this.deadline = null;
    const styles = data.styles.map(([labels, hue, shape, isCall, locked]) => ({ labels, hue, shape, isCall, locked }));
    const groups = [];
    this.lanes = data.lanes.map(({ title, depth, spans }) => {
      const lane = { title, depth, isGroup: !spans, expanded: false, groups: groups.slice(0, depth), spans: [], members: [] };
      if (lane.isGroup) groups[depth] = lane;
      else this.readSpans(lane, spans, styles);
      lane.groups.forEach((group) => group.members.push(lane));
      return lane;
    });
    this.updateLanes();
    this.listen();
    this.draw();
  }

  readSpans(lane, numbers, styles) {
    for (let at = 0, time = 0; at < numbers.length; at += 4) {
      time += numbers[at];
      const start = this.unitOf(time), end = this.unitOf(time + numbers[at + 1]);
      const span = { lane, start, end, style: styles[numbers[at + 2]], target: numbers[at + 3] };
      lane.spans.push(span);
      if (span.style.isCall) this.callSpans[span.target] = span;
    }
  }

  unitOf(time) { return interpolate(this.times, this.units, time); }
  xOf(unit) { return this.left + ((unit - this.view.start) / this.view.length) * (this.right - this.left); }
  unitAt(x) { return this.view.start + ((x - this.left) / (this.right - this.left)) * this.view.length; }
  yOf(lane) { return AXIS_HEIGHT + lane.number * LANE_HEIGHT - this.scroller.scrollTop; }
  isDense(spans) { return spans.length * MARKER_WIDTH > this.right - this.left; }
  isInView(span) { return span.end >= this.view.start && span.start <= this.view.start + this.view.length; }

  // Lists the lanes that are not inside a collapsed group. Those that are get the number of that group.
  updateLanes() {
    this.shown = [];
    for (const lane of this.lanes) {
      if (lane.groups.every((group) => group.expanded)) this.shown.push(lane);
      lane.number = this.shown.length - 1;
    }
    byId("timeline-room").style.height = `max(100%, ${AXIS_HEIGHT + this.shown.length * LANE_HEIGHT + 4}px)`;
  }

  setView(start, length) {
    this.view.length = clamp(length, Math.min(10, this.total), this.total);
    this.view.start = clamp(start, 0, this.total - this.view.length);
    this.draw();
  }

  zoom(factor, unit = this.view.start + this.view.length / 2) {
    this.setView(unit - (unit - this.view.start) * factor, this.view.length * factor);
  }

  zoomToSelection(context = 3) {
    if (!this.selected) return;
    const { start, end } = this.selected, length = Math.max(end - start, MIN_ZOOMED_LENGTH) * context;
    this.setView((start + end - length) / 2, length);
  }

  // Selects a call and brings it into view. It zooms in if the call's lane is too crowded to see it.
  select(call, deadline, reveal) {
    const span = (this.selected = this.callSpans[call]), { view, scroller } = this;
    this.deadline = deadline;
    if (!reveal) return this.draw();
    span.lane.groups.forEach((group) => { group.expanded = true; });
    this.updateLanes();
    const y = this.yOf(span.lane);
    if (y < AXIS_HEIGHT || y + LANE_HEIGHT > scroller.clientHeight) scroller.scrollTop += y - scroller.clientHeight / 2;
    this.setView(this.isInView(span) ? view.start : (span.start + span.end - view.length) / 2, view.length);
    if (this.isDense(span.lane.spans.filter((other) => this.isInView(other)))) this.zoomToSelection(40);
  }

  draw() {
    const { canvas, scroller } = this, width = scroller.clientWidth, height = scroller.clientHeight;
    canvas.style.height = `${height}px`;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    this.left = width < 500 ? 92 : 124;
    this.right = width - 16;
    this.targets = []; // The rectangles that can be clicked.
    const pen = (this.pen = canvas.getContext("2d")), computed = getComputedStyle(canvas), colors = {};
    this.color = (role) => (colors[role] ??= computed.getPropertyValue(`--${role}`));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px system-ui, sans-serif";
    const first = Math.floor(scroller.scrollTop / LANE_HEIGHT), ticks = this.ticks();
    const lanes = this.shown.slice(first, first + Math.ceil(height / LANE_HEIGHT));
    for (const lane of lanes) if (lane.number % 2) this.fill("stripe", 0, this.yOf(lane), width, LANE_HEIGHT);
    this.drawFolds(height);
    for (const [x] of ticks) this.fill("border", Math.round(x), AXIS_HEIGHT, 1, height);
    for (const lane of lanes) lane.isGroup ? this.drawGroup(lane) : this.drawLane(lane);
    this.drawSelection();
    this.fill("base", 0, 0, this.left - 4, height);
    for (const lane of lanes) {
      const isSelected = lane === this.selected?.lane, x = 10 + 6 * lane.depth;
      if (isSelected) this.fill("selection", 0, this.yOf(lane), this.left - 4, LANE_HEIGHT);
      const title = lane.isGroup ? `${lane.expanded ? "▾" : "▸"} ${lane.title}` : lane.title;
      this.write("text", title, x, this.yOf(lane) + 14, this.left - x - 8);
    }
    this.fill("base", 0, 0, width, AXIS_HEIGHT);
    for (const [x, label] of ticks) this.write("muted", label, x, 15);
  }

  drawFolds(height) {
    let edge = this.left;
    this.pen.globalAlpha = 0.45;
    for (const fold of this.folds.filter((other) => this.isInView(other))) {
      const x = Math.max(Math.round(this.xOf(fold.start)), edge);
      edge = Math.min(Math.max(Math.round(this.xOf(fold.end)), edge), this.right);
      if (edge > x) this.fill("border", x, AXIS_HEIGHT, edge - x, height);
    }
    this.pen.globalAlpha = 1;
  }

  fill(role, ...box) {
    this.pen.fillStyle = this.color(role);
    this.pen.fillRect(...box);
  }

  write(role, text, x, y, maxWidth) {
    this.pen.fillStyle = this.color(role);
    this.pen.fillText(text, x, y, maxWidth);
  }

  // Returns the roundest time in each stretch of the axis, without labels that would overlap.
  ticks() {
    const ticks = [], timeAt = (x) => interpolate(this.units, this.times, this.unitAt(x));
    for (let x = this.left; x < this.right;) {
      const from = Math.ceil(timeAt(x)), to = timeAt(Math.min(x + 70, this.right));
      const step = TICK_STEPS.find((size) => Math.ceil(from / size) * size <= to);
      if (!step) { x += 70; continue; }
      const time = Math.ceil(from / step) * step, tick = Math.max(this.xOf(this.unitOf(time)), x);
      const label = clock(time, step >= 1e6 ? 0 : step >= 1e3 ? 3 : 6);
      x = tick + this.pen.measureText(label).width + 24;
      if (x - 36 < this.right && label !== ticks.at(-1)?.[1]) ticks.push([tick, label]);
    }
    return ticks;
  }

  // Draws how many spans of the group overlap at each pixel, and marks the failures among them.
  drawGroup(group) {
    const pixels = this.right - this.left, changes = new Int32Array(pixels + 2), failures = new Map();
    const pixelOf = (unit) => clamp(Math.floor(this.xOf(unit) - this.left), 0, pixels);
    for (const lane of group.members) {
      for (const span of lane.spans) {
        if (!this.isInView(span)) continue;
        changes[pixelOf(span.start)]++;
        changes[pixelOf(span.end) + 1]--;
        if (span.style.hue === "red") failures.set(pixelOf(span.end), span);
      }
    }
    const load = runningTotals(changes), peak = Math.max(...load), top = this.yOf(group) + 2;
    this.pen.globalAlpha = group.expanded ? 0.35 : 0.75;
    load.forEach((count, pixel) => {
      const height = count && Math.max((count / peak) * SPAN_HEIGHT, 2);
      if (count) this.fill("slate", this.left + pixel, top + SPAN_HEIGHT - height, 1, height);
    });
    this.pen.globalAlpha = 1;
    for (const [pixel, span] of failures) {
      this.fill("red", this.left + pixel - 1, top, 3, SPAN_HEIGHT);
      this.targets.push({ span, x: this.left + pixel - 1, y: top, width: 3, inGroup: true });
    }
  }

  drawLane(lane) {
    const boxes = [], y = this.yOf(lane) + 2, spans = lane.spans.filter((span) => this.isInView(span));
    const isDense = this.isDense(spans);
    const isProminent = (span) => span.style.hue === "red" || span === this.selected;
    let edge = -Infinity;
    for (const span of spans) {
      const start = Math.max(this.xOf(span.start), this.left - 8), end = Math.min(this.xOf(span.end), this.right + 20);
      if (isDense && end < edge && !isProminent(span)) continue;
      // A bar keeps its true position and length, and only markers are shifted.
      const isMarker = (span.style.shape === "marker" && this.view.length >= INSTANT_LENGTH) || end - start <= MARKER_WIDTH;
      const x = Math.round(isMarker && !isDense ? clamp(edge, start, start + MAX_SHIFT) : start);
      const markerWidth = ["diamond", "hollow"].includes(span.style.shape) ? SYMBOL_WIDTH : MARKER_WIDTH;
      const width = isMarker ? markerWidth : Math.round(end) - x;
      boxes.push({ span, x, y, width, isMarker });
      edge = Math.max(edge, x + width);
    }
    boxes.reduceRight((limit, box) => { // Markers move back to make room for the bar that follows them.
      const covers = box.isMarker && !isDense && box.x + box.width > limit && box.x > this.left;
      if (covers) box.x = Math.max(limit - box.width, box.x - 2 * MAX_SHIFT, this.left);
      box.roomAfter = limit - box.x - box.width;
      return Math.min(limit, box.x);
    }, this.right + 16);
    // Markers and failures are drawn last, so that other spans cannot hide them.
    for (const box of boxes.sort((a, b) => a.isMarker - b.isMarker || isProminent(a.span) - isProminent(b.span))) {
      this.drawShape(box);
      this.drawLabel(box);
      this.targets.push(box);
    }
  }

  drawShape({ span, x, y, width }) {
    const { pen } = this, { hue, shape, locked } = span.style, middle = y + SPAN_HEIGHT / 2;
    pen.strokeStyle = this.color(hue);
    if (shape === "diamond") {
      pen.fillStyle = this.color(hue);
      pen.fill(new Path2D(`M${x} ${middle}l6 -6l6 6l-6 6z`));
    } else if (shape === "hollow") {
      pen.stroke(new Path2D(`M${x + 2} ${middle + 4}a5 5 0 0 1 8 -8a5 5 0 0 1 -8 8l8 -8`));
    } else if (shape === "band") {
      this.fill(`${hue}-fill`, x, y, width, SPAN_HEIGHT);
      this.fill(hue, x, y, 1, SPAN_HEIGHT);
    } else if (width <= MARKER_WIDTH) {
      this.fill(hue, x, y, width - 1, SPAN_HEIGHT);
    } else {
      this.fill(shape === "hatched" ? "base" : `${hue}-fill`, x, y, width - 1, SPAN_HEIGHT);
      pen.setLineDash(shape === "hatched" ? [3, 2] : []);
      pen.strokeRect(x + 0.5, y + 0.5, width - 2, SPAN_HEIGHT - 1);
      pen.setLineDash([]);
    }
    if (locked) this.fill("text", x, y, width - 1, 2);
  }

  // Returns a span's labels, longest first.
  labels({ style, target }) {
    if (!style.isCall) return style.labels;
    const outcome = this.page.column("outcome", target), subject = this.page.column("subject", target);
    const [name] = style.labels, failed = this.page.hasFailed(target);
    const full = failed ? `✗ ${name} ${outcome}` : name;
    return [subject ? `${full} · ${subject}` : full, full, ...(failed ? [`✗ ${outcome}`, "✗"] : [])];
  }

  // Writes the longest label that fits inside the span, or else after it.
  drawLabel({ span, x, y, width, roomAfter }) {
    const inside = Math.max(x, this.left) + 4;
    const fitting = (room) => room > 8 && this.labels(span).find((label) => this.pen.measureText(label).width <= room);
    const inner = fitting(x + width + Math.min(roomAfter, 0) - inside - 4), outer = !inner && fitting(Math.min(roomAfter - 8, 220));
    if (inner) this.write("text", inner, inside, y + 12);
    if (outer) this.write(span.style.hue, outer, x + width + 4, y + 12);
  }

  // Outlines the selected call, and draws its deadline and the payloads that it received or passed on.
  drawSelection() {
    const { pen, selected } = this, [sources, receivers] = this.arrows;
    if (!selected) return;
    pen.strokeStyle = pen.fillStyle = this.color("violet");
    sources.forEach((source, at) => {
      if (source !== selected.target && receivers[at] !== selected.target) return;
      const from = this.callSpans[source], to = this.callSpans[receivers[at]];
      const [x1, x2] = [from.end, to.start].map((unit) => clamp(this.xOf(unit), -5000, 20000));
      const [y1, y2] = [from, to].map((span) => this.yOf(span.lane) + LANE_HEIGHT / 2);
      pen.stroke(new Path2D(`M${x1} ${y1}C${x1 + 12} ${y1} ${x2 - 24} ${y2} ${x2} ${y2}`));
      pen.fill(new Path2D(`M${x2} ${y2}l-6 -3v6z`));
    });
    if (this.deadline !== null && this.deadline <= this.times.at(-1)) {
      const unit = this.unitOf(this.deadline), x = this.xOf(unit), y = this.yOf(selected.lane);
      pen.fillStyle = this.color(unit <= selected.end ? "error" : "warning");
      pen.fill(new Path2D(`M${x - 4} ${y - 1}h8l-4 6zM${x - 4} ${y + LANE_HEIGHT + 1}h8l-4 -6z`));
    }
    const box = this.targets.find((target) => target.span === selected && !target.inGroup);
    if (!box) return;
    pen.strokeStyle = this.color("accent");
    pen.lineWidth = 2;
    pen.strokeRect(box.x - 2, box.y - 1, box.width + 3, SPAN_HEIGHT + 2);
  }

  targetAt({ offsetX: x, offsetY: y }) {
    if (x < this.left - 4 || y < AXIS_HEIGHT) return undefined;
    const distance = (box) => Math.max(box.x - x, x - box.x - box.width, 0);
    const near = this.targets.filter((box) => y >= box.y - 2 && y < box.y + SPAN_HEIGHT + 2 && distance(box) < 8);
    return near.reverse().sort((a, b) => distance(a) - distance(b))[0];
  }

  laneAt({ offsetY: y }) {
    return y < AXIS_HEIGHT ? undefined : this.shown[Math.floor((y + this.scroller.scrollTop - AXIS_HEIGHT) / LANE_HEIGHT)];
  }

  tooltip({ style, target }) {
    if (!style.isCall) return style.labels[0];
    return ["hook", "subject", "result"].map((name) => this.page.column(name, target)).filter(Boolean).join("\n");
  }

  click(event) {
    const target = this.targetAt(event), lane = this.laneAt(event);
    if (target?.span.style.isCall) this.page.selectCall(target.span.target, { revealSpan: Boolean(target.inGroup) });
    else if (target) this.page.showLogLine(target.span.target);
    else if (lane?.isGroup) {
      lane.expanded = !lane.expanded;
      this.updateLanes();
      this.draw();
    }
  }

  listen() {
    const { canvas, view } = this, redraw = () => this.draw();
    let dragged = 0, lastX = 0;
    canvas.onpointerdown = (event) => { [dragged, lastX] = [0, event.clientX]; };
    canvas.onpointermove = (event) => {
      if (event.buttons) {
        const moved = event.clientX - lastX;
        [dragged, lastX] = [dragged + Math.abs(moved), event.clientX];
        this.setView(view.start - (moved / (this.right - this.left)) * view.length, view.length);
      }
      const target = this.targetAt(event), lane = this.laneAt(event);
      canvas.title = target ? this.tooltip(target.span) : lane?.title ?? "";
      canvas.style.cursor = target || lane?.isGroup ? "pointer" : "";
    };
    canvas.onclick = (event) => dragged < 4 && this.click(event);
    canvas.onwheel = (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      this.zoom(event.deltaY > 0 ? 1.3 : 1 / 1.3, this.unitAt(event.offsetX));
    };
    this.scroller.onscroll = window.onresize = matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
    byId("zoom-in").onclick = () => this.zoom(0.5);
    byId("zoom-out").onclick = () => this.zoom(2);
    byId("zoom-all").onclick = () => this.setView(0, this.total);
    byId("zoom-call").onclick = () => this.zoomToSelection();
  }
}
