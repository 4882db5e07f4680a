// The model: it reads a row's cells, plays the tape, and shares a prediction out among the columns.
// rowkin/arithmetic/tape.py describes the tape.

const ARRAY_TYPES = { int32: Int32Array, uint8: Uint8Array, float32: Float32Array, float64: Float64Array };
const MILLISECONDS_A_DAY = 86_400_000;
// The square of anything larger would overflow.
const LARGEST_NUMBER = 1e150;

async function unpacked([type, base64]) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, place) => text.charCodeAt(place));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new ARRAY_TYPES[type](await new Response(stream).arrayBuffer());
}

/** A function from the slots' values to the results. */
async function player({ operations: is, size, results, arrays }) {
  const [steps, numbers, singles, roots, splits, turns] = await Promise.all(
    ["steps", "numbers", "singles", "roots", "splits", "turns"].map((name) => unpacked(arrays[name])),
  );
  const memory = new Float64Array(size);

  function band(start, count, value, isClosedAbove) {
    let [low, high] = [0, count];
    while (low < high) {
      const middle = (low + high) >> 1;
      const cut = numbers[start + middle];
      if (cut < value || (cut === value && !isClosedAbove)) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  function argMax(first, count) {
    let best = 0;
    for (let place = 1; place < count; place++) {
      if (memory[first + place] > memory[first + best]) best = place;
    }
    return best;
  }

  function multiply(matrix, out, width, first, start, count) {
    memory.fill(0, out, out + width);
    for (let row = 0; row < count; row++) {
      const value = memory[first + row];
      if (value === 0) continue;
      const weights = start + row * width;
      for (let column = 0; column < width; column++) memory[out + column] += value * matrix[weights + column];
    }
  }

  function addTrees(out, width, bins, firstTree, count) {
    memory.fill(0, out, out + width);
    for (let tree = firstTree; tree < firstTree + count; tree++) {
      let node = roots[2 * tree];
      while (node >= 0) {
        const bin = memory[bins + splits[4 * node]] | 0;
        node = splits[4 * node + 2 + turns[splits[4 * node + 1] + bin]];
      }
      memory[out + roots[2 * tree + 1]] += numbers[~node];
    }
  }

  // Each takes (out, width, first, second, third). Each has its own loop, which engines then optimise.
  const m = memory;
  const byName = {
    ADD(out, width, a, b) { for (let i = 0; i < width; i++) m[out + i] = m[a + i] + m[b + i]; },
    SUBTRACT(out, width, a, b) { for (let i = 0; i < width; i++) m[out + i] = m[a + i] - m[b + i]; },
    MULTIPLY(out, width, a, b) { for (let i = 0; i < width; i++) m[out + i] = m[a + i] * m[b + i]; },
    DIVIDE(out, width, a, b) { for (let i = 0; i < width; i++) m[out + i] = m[a + i] / m[b + i]; },
    MINIMUM(out, width, a, b) { for (let i = 0; i < width; i++) m[out + i] = Math.min(m[a + i], m[b + i]); },
    MAXIMUM(out, width, a, b) { for (let i = 0; i < width; i++) m[out + i] = Math.max(m[a + i], m[b + i]); },
    LESS(out, width, a, b) { for (let i = 0; i < width; i++) m[out + i] = m[a + i] < m[b + i] ? 1 : 0; },
    EQUAL(out, width, a, b) { for (let i = 0; i < width; i++) m[out + i] = m[a + i] === m[b + i] ? 1 : 0; },
    EXP(out, width, a) { for (let i = 0; i < width; i++) m[out + i] = Math.exp(m[a + i]); },
    LOG(out, width, a) { for (let i = 0; i < width; i++) m[out + i] = Math.log(m[a + i]); },
    SQRT(out, width, a) { for (let i = 0; i < width; i++) m[out + i] = Math.sqrt(m[a + i]); },
    FLOOR(out, width, a) { for (let i = 0; i < width; i++) m[out + i] = Math.floor(m[a + i]); },
    WHERE(out, width, a, b, c) { for (let i = 0; i < width; i++) m[out + i] = m[a + i] ? m[b + i] : m[c + i]; },
    NUMBER(out, _, cell) { m[out] = Number.isNaN(m[cell]) ? 0 : m[cell]; },
    IS_GAP(out, _, cell) { m[out] = Number.isNaN(m[cell]) ? 1 : 0; },
    FILL(out, width, a) { m.fill(m[a], out, out + width); },
    LARGEST(out, _, a, __, count) { m[out] = m[a + argMax(a, count)]; },
    ARG_MAX(out, _, a, __, count) { m[out] = argMax(a, count); },
    GATHER(out, width, _, start) { for (let i = 0; i < width; i++) m[out + i] = m[numbers[start + i] | 0]; },
    CONSTANT(out, width, _, start) { for (let i = 0; i < width; i++) m[out + i] = numbers[start + i]; },
    LOOKUP(out, width, row, start) {
      for (let i = 0; i < width; i++) m[out + i] = numbers[start + (m[row] | 0) * width + i];
    },
    BAND(out, _, a, start, count) { m[out] = band(start, count, m[a], false); },
    BAND_CLOSED_ABOVE(out, _, a, start, count) { m[out] = band(start, count, m[a], true); },
    INTERPOLATE(out, _, a, start, count) {
      const piece = start + count + 3 * band(start, count, m[a], false);
      m[out] = numbers[piece + 1] + numbers[piece + 2] * (m[a] - numbers[piece]);
    },
    MATRIX: multiply.bind(null, numbers),
    SINGLE_MATRIX: multiply.bind(null, singles),
    TREES: addTrees,
  };
  const byNumber = [];
  for (const [name, number] of Object.entries(is)) byNumber[number] = byName[name];

  return (slots) => {
    memory.set(slots);
    for (let at = 0; at < steps.length; at += 6) {
      byNumber[steps[at]](steps[at + 1], steps[at + 2], steps[at + 3], steps[at + 4], steps[at + 5]);
    }
    return results.map((address) => memory[address]);
  };
}

/** A function from a text to the index of its level, by the rules of rowkin/arithmetic/levels.py. */
function levelFinder(level, { spaces, slips }) {
  const [gaps, spellings, keys] = [new Set(level.gaps), new Map(level.spellings), new Map(level.keys)];
  const runOfSpaces = new RegExp(`[${spaces}]+`, "g");
  const [zeroDecimals, fullStopOrZeros] = slips.map((pattern) => new RegExp(pattern));
  return (text) => {
    const tidied = text.replace(runOfSpaces, " ").replace(/^ | $/g, "");
    const lowered = Array.from(tidied, (letter) => [...letter.toLowerCase()][0]).join("");
    if (gaps.has(lowered)) return level.gap;
    const folded = level.keepsCase ? tidied : lowered;
    const loosened = folded.replace(zeroDecimals, "$1").replace(fullStopOrZeros, "$1$2");
    return spellings.get(folded) ?? keys.get(loosened) ?? level.other;
  };
}

// Each gives NaN for a text that it cannot read. A date is days since 1970, and a time is days.
const PARSERS = {
  number: (text) => (/^[-+]?[\d.]+(e[-+]?\d+)?$/i.test(text) ? Number(text) : NaN),
  date(text) {
    const [, day, clock = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+))?$/.exec(text) ?? [];
    return day ? Date.parse(`${day}T${clock}Z`) / MILLISECONDS_A_DAY : NaN;
  },
  time(text) {
    const [, minus, hours, minutes, seconds = 0] = /^(-?)(\d+):([0-5]\d)(?::([0-5]\d))?$/.exec(text) ?? [];
    return ((minus ? -1 : 1) * (3600 * hours + 60 * minutes + Number(seconds)) * 1000) / MILLISECONDS_A_DAY;
  },
};
const EXAMPLES = { number: "a number", date: "a whole date", time: "hours and minutes, as in 1:30" };

/** A field's cell: text for a level, and else a number or null. It throws what the user should type. */
function readCell(field, text) {
  if (field.kind === "level") return text;
  const cell = text.trim() === "" ? null : PARSERS[field.kind](text.trim());
  if (!(Math.abs(cell) <= LARGEST_NUMBER)) throw new RangeError(`Type ${EXAMPLES[field.kind]}.`);
  if (field.isExposure && (cell === null || cell < 0)) throw new RangeError("Type a number, zero or more.");
  return cell;
}

/** The same order of some items for the same seed, by a linear congruential generator. */
function shuffled(items, seed) {
  const order = [...items];
  let state = Math.imul(seed + 1, 2_654_435_761) >>> 0;
  for (let last = order.length - 1; last > 0; last--) {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    const place = Math.floor((state / 2 ** 32) * (last + 1));
    [order[last], order[place]] = [order[place], order[last]];
  }
  return order;
}

async function loadModel(description) {
  const { tape, fields, outputs, classes, explained } = description;
  const play = await player(tape);
  const finders = tape.slots.map(({ level }) => (level ? levelFinder(level, tape) : (cell) => cell ?? NaN));
  const slotsOf = (cells) => Float64Array.from(tape.slots, ({ field }, slot) => finders[slot](cells[field]));
  const slotsOfField = fields.map((_, field) => tape.slots.flatMap((slot, at) => (slot.field === field ? [at] : [])));
  const players = fields.flatMap((field, at) => (field.background.length ? [at] : []));
  const nBackground = players.length ? fields[players[0]].background.length : 1;
  const firstExplained = outputs.length + classes.length;

  /** `predict`'s columns by name, the classes of any set, and what the reasons are for. */
  function predict(cells) {
    const results = play(slotsOf(cells));
    const columns = new Map(outputs.map(({ name, labels }, at) => [name, labels?.[results[at]] ?? results[at]]));
    const set = classes.filter((_, at) => results[outputs.length + at]);
    // Of several classes, the reasons are for the predicted one.
    const output = explained.names.length > 1 ? results[0] : 0;
    return { columns, set, output, explainedValue: results[firstExplained + output] };
  }

  /**
   * Shapley values against the background rows, anew after each row, so that they always add up.
   * From each row it walks to the case one column at a time, and then again in the reverse order,
   * which is exact wherever no three columns act together.
   */
  function* reasons(cells, output) {
    const own = slotsOf(cells);
    const value = (slots) => play(slots)[firstExplained + output];
    const end = value(own);
    const sums = new Float64Array(fields.length);
    let sumOfStarts = 0;
    for (let row = 0; row < nBackground; row++) {
      const other = slotsOf(fields.map(({ background }, at) => (background.length ? background[row] : cells[at])));
      const differs = (field) => slotsOfField[field].some((slot) => !Object.is(own[slot], other[slot]));
      const order = shuffled(players.filter(differs), row);
      const start = value(other);
      sumOfStarts += start;
      for (const walk of [order, order.toReversed()]) {
        const slots = other.slice();
        let before = start;
        for (const field of walk) {
          for (const slot of slotsOfField[field]) slots[slot] = own[slot];
          const after = field === walk.at(-1) ? end : value(slots);
          sums[field] += (after - before) / 2;
          before = after;
        }
      }
      const nDone = row + 1;
      const shares = players.map((field) => ({ field, share: sums[field] / nDone }));
      yield { start: sumOfStarts / nDone, shares, end, done: nDone / nBackground };
    }
  }

  function isUnseen(field, text) {
    const isOther = (slot) => finders[slot](text) === tape.slots[slot].level.other;
    return text.trim() !== "" && slotsOfField[field].every(isOther);
  }

  return { predict, reasons, isUnseen };
}
