// A table that may have a million rows. It creates the rows around one item, and more as the user scrolls.
const ROWS_PER_STEP = 60;
const LOAD_MARGIN = 150; // More rows are added when the view is this many pixels from the first or last one.

const cell = (content, className) => element("td", className, content);
const row = (...cells) => element("tr", "", ...cells);

function messageRow(text) {
  const created = element("tr", "message", cell(text, "message"));
  created.firstChild.colSpan = 5;
  return created;
}

function makeClickable(target, action) {
  target.classList.add("clickable");
  target.tabIndex = 0;
  target.onclick = () => getSelection().isCollapsed && action(); // The user may be selecting text to copy.
  target.activate = action;
  target.onkeydown = (event) => {
    const neighbour = { ArrowUp: target.previousElementSibling, ArrowDown: target.nextElementSibling }[event.key];
    if (event.key === "Enter") action();
    if (!neighbour) return;
    event.preventDefault();
    neighbour.focus();
    neighbour.activate?.();
  };
  return target;
}

class RowList {
  // `createRow` may be asynchronous. `markRow` sets the classes of a row that depend on the selection.
  constructor(body, createRow, markRow) {
    Object.assign(this, { body, createRow, markRow, pane: body.closest(".pane") });
    this.items = []; // These are sorted numbers.
    this.first = this.end = 0; // The range of `items` that has rows.
    this.pending = Promise.resolve();
    this.pane.onscroll = () => this.enqueue(() => this.extend());
  }

  // Changes run one after the other, because each may have to wait for a block of data.
  enqueue(change) {
    return (this.pending = this.pending.then(change));
  }

  // Replaces the items, and scrolls to the one that is closest to `wanted`.
  setItems(items, wanted, emptyText) {
    return this.enqueue(() => {
      this.items = items;
      this.first = this.end = 0;
      this.body.replaceChildren(...(items.length ? [] : [messageRow(emptyText)]));
      return this.scrollTo(wanted);
    });
  }

  reveal(wanted) {
    return this.enqueue(() => this.scrollTo(wanted));
  }

  updateMarks() {
    this.items.slice(this.first, this.end).forEach((item, at) => this.markRow(this.body.children[at], item));
  }

  createRows(first, end) {
    return Promise.all(this.items.slice(first, end).map(async (item) => {
      const created = await this.createRow(item);
      this.markRow(created, item);
      return created;
    }));
  }

  async scrollTo(wanted) {
    const { items, body, pane } = this;
    if (!items.length) return;
    const position = Math.min(bisect(items, wanted), items.length - 1);
    if (position < this.first || position >= this.end) {
      const first = Math.max(position - ROWS_PER_STEP, 0), end = Math.min(position + ROWS_PER_STEP, items.length);
      body.replaceChildren(...await this.createRows(first, end));
      Object.assign(this, { first, end });
    } else {
      this.updateMarks();
    }
    const box = body.children[position - this.first].getBoundingClientRect();
    const top = box.top - pane.getBoundingClientRect().top;
    if (top < 24 || top + box.height > pane.clientHeight) {
      pane.scrollTop += top - Math.max((pane.clientHeight - box.height) / 2, 0);
    }
  }

  async extend() {
    const { items, body, pane } = this;
    if (this.first > 0 && pane.scrollTop < LOAD_MARGIN) {
      const first = Math.max(this.first - ROWS_PER_STEP, 0), rows = await this.createRows(first, this.first);
      const below = pane.scrollHeight - pane.scrollTop;
      body.prepend(...rows);
      pane.scrollTop = pane.scrollHeight - below;
      this.first = first;
    }
    if (this.end < items.length && pane.scrollHeight - pane.scrollTop - pane.clientHeight < LOAD_MARGIN) {
      const end = Math.min(this.end + ROWS_PER_STEP, items.length);
      body.append(...await this.createRows(this.end, end));
      this.end = end;
    }
  }
}
