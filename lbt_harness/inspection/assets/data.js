// Reads what `page.py` and `packing.py` put in the page.

const CONTENTS = JSON.parse(byId("contents").textContent);
const { Kind, State, Shared, MISSED, UNSCORED } = CONTENTS.codes;
const RUN_COUNT = CONTENTS.runCount;

function blobBytes(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let k = 0; k < text.length; k++) bytes[k] = text.charCodeAt(k);
  return bytes;
}

/** A sequence's header, and its columns as nested objects: `runs.0.given` becomes `columns.runs[0].given`. */
async function unpack(id) {
  const inflated = new Blob([blobBytes(id)]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(inflated).arrayBuffer();
  const headerLength = new DataView(buffer).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, headerLength)));
  const columns = {};
  let offset = 4 + headerLength;
  for (const [name, length] of Object.entries(header.lengths)) {
    const path = name.split(".");
    const last = path.pop();
    const table = path.reduce((parent, key) => (parent[key] ??= {}), columns);
    table[last] = fromBytePlanes(new Uint8Array(buffer, offset, 4 * length), length);
    offset += 4 * length;
  }
  return { header, columns };
}

function fromBytePlanes(bytes, length) {
  const column = new Int32Array(length);
  let value = 0;
  for (let k = 0; k < length; k++) {
    const zigzag = bytes[k] | (bytes[length + k] << 8) | (bytes[2 * length + k] << 16) | (bytes[3 * length + k] << 24);
    value += (zigzag >>> 1) ^ -(zigzag & 1);
    column[k] = value;
  }
  return column;
}

/** The first place from `start` to `stop` at which a rising column has `value` or more. */
function search(column, value, start = 0, stop = column.length) {
  while (start < stop) {
    const middle = (start + stop) >> 1;
    if (column[middle] < value) start = middle + 1;
    else stop = middle;
  }
  return start;
}

/** A function from a key, which is under `count`, to the rows that have it. */
function rowsByKey(keys, count) {
  const starts = new Int32Array(count + 1);
  for (let row = 0; row < keys.length; row++) starts[keys[row] + 1]++;
  for (let key = 0; key < count; key++) starts[key + 1] += starts[key];
  const rows = new Int32Array(keys.length);
  const next = starts.slice();
  for (let row = 0; row < keys.length; row++) rows[next[keys[row]]++] = row;
  return (key) => rows.subarray(starts[key], starts[key + 1]);
}
