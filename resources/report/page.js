// Fills the page, and keeps the findings, the timeline, the calls, the source and the log on one selection.
const OMITTED = "This was left out to keep the page under 10 MB. The trace file has it.";
const SEARCHED_COLUMNS = ["hook", "host", "subject", "outcome", "result"];

const searchWords = (input) => input.value.toLowerCase().split(/\s+/).filter(Boolean);

// Returns the text as a list of nodes, in which each occurrence of `wanted` is highlighted.
function highlighted(text, wanted) {
  if (!wanted) return [text];
  const pattern = new RegExp(`(${wanted.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
  return text.split(pattern).map((piece, at) => (at % 2 ? element("mark", "", piece) : piece));
}

function logRow([time, host, mark, text, tone, aside], wanted) {
  const part = (tag, className, content) => element(tag, className, ...highlighted(content, wanted));
  const words = element("td", "", part("span", tone, text), part("span", "quiet", aside && `  ${aside}`));
  return row(part("td", "quiet", time), part("td", "quiet", host), cell(mark, tone), words);
}

function detailSections(details) {
  const section = (title, className, rows) => {
    const body = element("tbody");
    rows.forEach((child) => body.append(child));
    return rows.length ? [element("h3", "", title), element("table", className, body)] : [];
  };
  const stack = (values) => values.map(([type, name, text], at) => (
    row(cell(at + 1, "quiet"), cell(type, "quiet"), cell(name, "function"), cell(text))));
  const frames = details.frames.map(([name, place, locals]) => row(cell(name, "function"), cell(place, "quiet"), cell(locals)));
  return [
    ...section("Lua call stack at the error", "values", frames),
    ...section("Lua C stack before the call", "values", stack(details.stackBefore)),
    ...section("Lua C stack after the call", "values", stack(details.stackAfter)),
    ...section("Payload", "values", details.payload === null ? [] : [row(cell(details.payload)), row(cell(details.hex, "quiet"))]),
    ...section("Effects", "log", details.effects.map((line) => logRow(line))),
  ];
}

class Page {
  constructor(run) {
    this.run = run;
    this.starts = runningTotals(run.starts);
    this.details = new BlockList("calls", this.starts.length, run.blockSizes.calls);
    this.log = new BlockList("log", run.logLength, run.blockSizes.log);
    this.call = this.logLine = this.source = this.line = null; // These are what is selected.
    this.searched = "";
    this.showHeader();
    this.showFindings();
    this.timeline = new Timeline(run.timeline, this);
    this.callList = new RowList(byId("calls"), (call) => this.callRow(call), (target, call) => {
      target.classList.toggle("selected", call === this.call);
    });
    this.logList = new RowList(byId("log"), (line) => this.logRow(line), (target, line) => {
      target.classList.toggle("selected", line === this.logLine);
      target.classList.toggle("related", target.dataset.call === String(this.call));
    });
    this.sourceList = new RowList(byId("source"), (line) => this.sourceRow(line), (target, line) => {
      target.classList.toggle("selected", line + 1 === this.line);
    });
    run.sources.forEach((title, number) => byId("files").append(new Option(title, number)));
    byId("files").onchange = () => this.showSource(Number(byId("files").value), null);
    byId("filter").oninput = byId("only-failed").onchange = () => this.filterCalls();
    byId("search").oninput = () => this.searchLog();
  }

  column(name, call) {
    const { values, rows } = this.run.columns[name];
    return values[rows[call]];
  }

  hasFailed(call) { return !["ok", "running"].includes(this.column("outcome", call)); }

  // Opens on the most severe finding. A failed call matters more than a note or an unmet expectation.
  async open() {
    const [finding] = this.run.findings, calls = range(this.starts.length);
    const failed = calls.find((call) => this.hasFailed(call));
    const useFinding = finding && (failed === undefined || ["error", "warning"].includes(finding.severity));
    this.call = (useFinding ? finding.call : null) ?? failed ?? calls[0] ?? null;
    if (this.call === null) byId("call").append(element("p", "empty", "No hook was called in this run."));
    this.logLine = (this.call === null ? null : await this.details.item(this.call))?.logLine ?? null;
    await Promise.all([this.filterCalls(), this.searchLog()]);
    if (this.call === null) await this.showSource(0, null);
    else await this.selectCall(this.call, { revealSpan: Boolean(finding) || failed !== undefined });
    if (useFinding) await this.selectFinding(0);
  }

  showHeader() {
    const { run } = this;
    document.title = `${run.name} · Slurm Lua Workbench trace`;
    byId("name").textContent = run.name;
    byId("facts").textContent = run.facts.join(" · ");
    byId("verdict").textContent = run.verdict;
    byId("verdict").className = run.ok ? "good" : "bad";
    showBanner("note", run.note);
    const calls = this.details.missingCount(), lines = this.log.missingCount();
    const files = run.sources.filter((_, number) => !hasBlock(`source-${number}`));
    const parts = [calls && `the details of ${counted(calls, "call")}`, lines && counted(lines, "log line"), ...files].filter(Boolean);
    showBanner("omitted", [
      parts.length && `To stay under 10 MB, this page leaves out ${parts.join(", ")}. The trace file has everything.`,
      run.omittedFiles.length && `These files are binary or too large to show: ${run.omittedFiles.join(", ")}.`,
    ].filter(Boolean).join(" "));
  }

  showFindings() {
    const { findings } = this.run;
    document.querySelector("main").classList.toggle("no-findings", !findings.length);
    byId("findings-count").textContent = findings.length > 1 ? `${grouped(findings.length)}, most severe first` : "";
    if (!findings.length) byId("findings").append(element("p", "empty", "This run has no findings."));
    findings.forEach((finding, number) => {
      const place = [finding.file, finding.line].filter(Boolean).join(":");
      const head = element("p", "", element("b", finding.severity, `${finding.severity}: ${finding.rule}`), element("span", "place", place));
      if (finding.count > 1) head.append(element("span", "quiet", `  ${grouped(finding.count)} times`));
      const fix = finding.fix ? element("p", "", element("span", "good", "Fix: "), finding.fix) : "";
      const entry = element("div", "finding", head, element("p", "", finding.message), fix);
      byId("findings").append(makeClickable(entry, () => this.selectFinding(number)));
    });
  }

  markFinding(number) {
    [...byId("findings").children].forEach((entry, at) => entry.classList.toggle("selected", at === number));
  }

  async selectFinding(number) {
    const finding = this.run.findings[number];
    if (finding.call !== null) await this.selectCall(finding.call);
    if (finding.logLine !== undefined) await this.showLogLine(finding.logLine);
    this.markFinding(number);
    if (finding.file) await this.showSource(finding.source, finding.line, finding.file);
  }

  // `logLine` is the line of the log to select in place of the one with the call's result.
  async selectCall(call, { revealSpan = true, logLine } = {}) {
    this.call = call;
    const details = await this.details.item(call);
    if (call !== this.call) return;
    this.markFinding(null);
    this.timeline.select(call, details?.deadlineTime ?? null, revealSpan);
    this.showDetails(call, details);
    if (!this.callList.items.includes(call)) {
      byId("filter").value = "";
      byId("only-failed").checked = false;
      await this.filterCalls();
    }
    await Promise.all([
      this.callList.reveal(call),
      this.showLogLine(logLine ?? details?.logLine ?? null),
      this.showSource(details?.place ? details.source : this.source ?? 0, details?.line ?? null, details?.place),
    ]);
  }

  showDetails(call, details) {
    const facts = [
      ["Result", this.column("result", call), this.hasFailed(call) ? "bad" : "good"],
      ["Interpretation", details?.reading],
      ["Ran", `at ${clock(this.starts[call])} ${details?.ran ?? ""}`],
      ["Deadline", details?.deadline],
      ["Last line", details?.place],
    ].filter(([, text]) => text).map(([name, text, tone]) => row(cell(name, "quiet"), cell(text, tone)));
    const subject = [this.column("host", call), this.column("subject", call)].filter(Boolean).join(" · ");
    byId("call-title").replaceChildren(this.column("hook", call), element("span", "hint", subject));
    const sections = details ? detailSections(details) : [element("p", "empty", `The call's details are missing. ${OMITTED}`)];
    byId("call").replaceChildren(element("table", "", element("tbody", "", ...facts)), ...sections);
    byId("call").scrollTop = 0;
  }

  callRow(call) {
    const text = (name) => this.column(name, call), hook = cell(text("hook"), "dot");
    hook.style.setProperty("--hue", `var(--${text("hue")})`);
    const outcome = cell(text("outcome"), this.hasFailed(call) ? "bad" : "");
    const created = row(cell(clock(this.starts[call]), "quiet"), hook, cell(text("host")), cell(text("subject")), outcome);
    created.dataset.call = call;
    created.title = text("result");
    return makeClickable(created, () => this.selectCall(call));
  }

  // A call matches if it has the whole text in one column. If no call does, each word may be in any column.
  filterCalls() {
    const words = searchWords(byId("filter")), total = this.starts.length;
    const candidates = range(total).filter((call) => !byId("only-failed").checked || this.hasFailed(call));
    const matching = (calls, text) => {
      const columns = SEARCHED_COLUMNS.map((name) => this.run.columns[name]);
      const hits = columns.map(({ values }) => values.map((value) => value.toLowerCase().includes(text)));
      const isTime = /^[\d:.]+$/.test(text);
      return calls.filter((call) => columns.some(({ rows }, at) => hits[at][rows[call]])
        || (isTime && clock(this.starts[call]).includes(text)));
    };
    let calls = words.length ? matching(candidates, words.join(" ")) : candidates;
    if (!calls.length) calls = words.reduce(matching, candidates);
    byId("calls-count").textContent = calls.length < total ? `${grouped(calls.length)} of ${grouped(total)}` : grouped(total);
    return this.callList.setItems(calls, calls.includes(this.call) ? this.call : 0, total ? "No call matches." : "No hook was called.");
  }

  async logRow(number) {
    const line = await this.log.item(number);
    if (!line) return messageRow(`Line ${grouped(number + 1)} is missing. ${OMITTED}`);
    const created = logRow(line, this.searched), call = line[6];
    if (call !== null) created.dataset.call = call;
    return makeClickable(created, () => (call === null ? this.showLogLine(number) : this.selectCall(call, { logLine: number })));
  }

  async searchLog() {
    const wanted = (this.searched = byId("search").value.trim().toLowerCase()), total = this.log.length;
    const matches = ([time, host, , text, , aside]) => `${time} ${host} ${text} ${aside}`.toLowerCase().includes(wanted);
    const lines = wanted ? await this.log.numbersWhere(matches) : range(total);
    if (wanted !== this.searched) return;
    const missing = wanted && this.log.missingCount() ? ` (${grouped(this.log.missingCount())} are not in this page)` : "";
    byId("log-count").textContent = `${wanted ? `${grouped(lines.length)} of ` : ""}${counted(total, "line")}${missing}`;
    await this.logList.setItems(lines, this.logLine ?? 0, total ? "No line matches." : "The log is empty.");
  }

  // If the line is not known, because the call's details were left out, the log stays where it is.
  showLogLine(number) {
    this.logLine = number;
    return number === null ? this.logList.updateMarks() : this.logList.reveal(number);
  }

  sourceRow(line) {
    const pieces = this.sourceLines[line].map(([role, text]) => (role ? element("span", role, text) : text));
    const created = row(cell(line + 1), element("td"));
    pieces.forEach((piece) => created.lastChild.append(piece));
    created.classList.toggle("flagged", this.flaggedLines.has(line + 1));
    return created;
  }

  // `source` is null for a file that the page does not have, which `place` then names.
  async showSource(source, line, place) {
    const isShown = source !== null && source === this.source && source === this.listedSource;
    [this.source, this.line] = [source, line];
    byId("files").value = source;
    if (isShown) return line ? this.sourceList.reveal(line - 1) : this.sourceList.updateMarks();
    const lines = await readBlock(`source-${source}`);
    if (source !== this.source) return undefined;
    this.sourceList.enqueue(() => {
      this.listedSource = source;
      this.sourceLines = lines;
      this.flaggedLines = new Set(this.run.findings.filter((found) => found.source === source).map((found) => found.line));
    });
    const emptyText = source === null ? `The source of ${place} is not in this page.` : `The file is missing. ${OMITTED}`;
    return this.sourceList.setItems(range(lines?.length ?? 0), (this.line ?? 1) - 1, emptyText);
  }
}

function showBanner(id, text) {
  byId(id).textContent = text;
  byId(id).hidden = !text;
}

let page;
readBlock("run").then((run) => (page = new Page(run)).open()).catch((error) => {
  showBanner("omitted", `This browser cannot show the report: ${error.message}`);
  throw error;
}).finally(() => document.querySelector("main").setAttribute("aria-busy", "false"));
