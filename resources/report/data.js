// Reads the blocks of data that are embedded in the page, and has the helpers that the other scripts share.
const byId = (id) => document.getElementById(id);

// Everything from the run reaches the page through this function or `textContent`, so it is never markup.
function element(tag, className, ...children) {
  const created = document.createElement(tag);
  if (className) created.className = className;
  created.append(...children);
  return created;
}

const hasBlock = (name) => byId(`data-${name}`) !== null;
const decodedBlocks = new Map();

// Returns a promise of the block's content, or of null if the block did not fit into the page.
function readBlock(name) {
  if (!decodedBlocks.has(name)) decodedBlocks.set(name, decodeBlock(byId(`data-${name}`)));
  return decodedBlocks.get(name);
}

async function decodeBlock(block) {
  if (!block) return null;
  if (block.type === "application/json") return JSON.parse(block.textContent);
  const text = atob(block.textContent), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

// A list that is stored in several blocks, some of which may be missing.
class BlockList {
  constructor(name, length, blockSize) {
    Object.assign(this, { name, length, blockSize });
    this.blockNames = range(Math.ceil(length / blockSize)).map((number) => `${name}-${number}`);
  }

  async item(number) {
    return (await readBlock(this.blockNames[Math.floor(number / this.blockSize)]))?.[number % this.blockSize];
  }

  async numbersWhere(test) {
    const numbers = [];
    (await Promise.all(this.blockNames.map(readBlock))).forEach((items, block) => {
      items?.forEach((item, at) => test(item) && numbers.push(block * this.blockSize + at));
    });
    return numbers;
  }

  missingCount() {
    const size = (block) => Math.min(this.blockSize, this.length - block * this.blockSize);
    return this.blockNames.reduce((count, name, block) => count + (hasBlock(name) ? 0 : size(block)), 0);
  }
}

function range(length) {
  const numbers = new Array(length);
  for (let number = 0; number < length; number++) numbers[number] = number;
  return numbers;
}

function runningTotals(increments) {
  const totals = new Float64Array(increments.length);
  for (let at = 0, total = 0; at < totals.length; at++) totals[at] = total += increments[at];
  return totals;
}

// Returns the position of the first number in a sorted list that is at least `wanted`.
function bisect(sorted, wanted) {
  let low = 0, high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}

const clamp = (number, lowest, highest) => Math.max(lowest, Math.min(number, highest));
const grouped = (number) => String(number).replace(/\B(?=(\d{3})+$)/g, ",");
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

// Formats microseconds as the workbench does, for example "00:12.300" or "1:00:12.300".
function clock(time, digits = 3) {
  const pad = (number, width) => String(Math.floor(number)).padStart(width, "0");
  const seconds = Math.floor(time / 1e6), hours = Math.floor(seconds / 3600);
  const whole = `${hours ? `${hours}:` : ""}${pad((seconds / 60) % 60, 2)}:${pad(seconds % 60, 2)}`;
  return digits ? `${whole}.${pad(time % 1e6, 6).slice(0, digits)}` : whole;
}
