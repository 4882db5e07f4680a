
// The form: it reads the fields, and shows the answer and its reasons. All text is set as text.

// Work in longer stretches would make typing lag.
const MILLISECONDS_A_STRETCH = 25;
// Reasons from the first few background rows would jump about.
const MILLISECONDS_BEFORE_A_DRAFT = 300;
const MOST_REASONS = 12;
const DIGITS = 4;

const byId = (id) => document.getElementById(id);
const description = JSON.parse(byId("model").textContent);
const { fields, outputs, explained, level } = description;
const model = await loadModel(description);
const form = byId("form");
const inputs = fields.map((_, at) => byId(`field-${at}`));
let latestUpdate = 0;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), className ? { className } : {});
  made.append(...children);
  return made;
}

function decimalsFor(size) {
  return Math.min(Math.max(DIGITS - 1 - Math.floor(Math.log10(Math.abs(size) || 1)), 0), 20);
}

function spelled(number, decimals, signDisplay = "negative") {
  const options = { minimumFractionDigits: decimals, maximumFractionDigits: decimals, signDisplay };
  return number.toLocaleString("en", options).replace("-", "−");
}

const amount = (number) => spelled(number, Number.isInteger(number) ? 0 : decimalsFor(number));
// A small chance needs more decimals, or it would read as none.
const percentDecimals = (chance) => (Math.min(chance, 1 - chance) < 0.01 ? 2 : 1);

function percent(chance) {
  if (chance < 0.00005) return "under 0.01%";
  return chance > 0.99995 ? "over 99.99%" : `${spelled(100 * chance, percentDecimals(chance))}%`;
}

/** The exact number stays on the element, for whoever checks the page against `predict`. */
function figure(tag, text, name, value) {
  const made = element(tag, "", text);
  Object.assign(made.dataset, { name, value });
  return made;
}

function warning(field, at, cell) {
  if (field.kind === "level") {
    const isTyped = inputs[at] instanceof HTMLInputElement;
    return isTyped && model.isUnseen(at, cell) ? "This is not on the list, and counts as (other)." : "";
  }
  const isOutside = cell !== null && field.range && (cell < field.range[0] || cell > field.range[1]);
  return isOutside ? "This is outside what the model was fitted on." : "";
}

/** The cells, or null if a field must be mended. */
function readForm() {
  let isValid = true;
  const cells = fields.map((field, at) => {
    let [cell, message, isBad] = [null, "", false];
    try {
      // A browser gives what it cannot read as an empty value, which must not pass for a gap.
      cell = readCell(field, inputs[at].validity.badInput ? "?" : inputs[at].value);
      message = warning(field, at, cell);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      [message, isBad, isValid] = [error.message, true, false];
    }
    inputs[at].setAttribute("aria-invalid", isBad);
    const note = byId(`field-${at}-warning`);
    if (note.textContent !== message) note.textContent = message;
    return cell;
  });
  return isValid ? cells : null;
}

function outputFigure(tag, { name, labels, isChance }, columns) {
  const value = columns.get(name);
  return figure(tag, labels ? value : (isChance ? percent : amount)(value), name, value);
}

function headline({ columns, explainedValue }) {
  const [prediction] = outputs;
  const lead = `The predicted ${explained.names[0]} is `;
  if (!prediction.labels) return [lead, outputFigure("strong", prediction, columns)];
  if (prediction.labels.length === 2) {
    const chance = element("strong", "", percent(explainedValue));
    return [lead, chance, ". The predicted class is ", outputFigure("b", prediction, columns), "."];
  }
  const chance = percent(columns.get(`p_${columns.get(prediction.name)}`));
  return ["The likeliest class is ", outputFigure("strong", prediction, columns), `, with a chance of ${chance}.`];
}

const isEnd = ({ name }) => name === "low" || name === "high";

function intervalLine({ columns, set }) {
  if (!level) return [];
  const share = `${Number((100 * level).toFixed(1))}%`;
  if (set.length) {
    return [`${share} set: `, ...set.flatMap((name) => [" or ", figure("b", name, "set", name)]).slice(1)];
  }
  const [low, high] = outputs.filter(isEnd).map((end) => outputFigure("b", end, columns));
  return [`${share} interval: `, low, " to ", high];
}

function showAnswer(answer) {
  byId("headline").replaceChildren(...headline(answer));
  byId("interval").replaceChildren(...intervalLine(answer));
  const rest = outputs.slice(1).filter((output) => !isEnd(output));
  const row = (output) => element("tr", "", heading(outputLabel(output)), outputFigure("td", output, answer.columns));
  byId("outputs").replaceChildren(...rest.map(row));
  byId("further").hidden = !rest.length;
}

function outputLabel({ name }) {
  if (name === "rate") return "for one unit of exposure";
  const [, cause, time] = /^risk_(?:(.*)_)?([^_]*)$/s.exec(name) ?? [];
  if (time) return cause ? `risk of ${cause} by ${time}` : `risk by ${time}`;
  if (name.startsWith("prediction_")) return `of which ${name.slice("prediction_".length)}`;
  if (!name.startsWith("p_")) return name;
  return `chance of ${outputs[0].labels ? name.slice(2) : name.slice(2).replaceAll("_", " ")}`;
}

function heading(text) {
  return Object.assign(element("th", "", text), { scope: "row" });
}

/** Shares in whole steps that still add up to `total` steps: those rounded furthest give way. */
function apportioned(shares, total) {
  const steps = shares.map(Math.round);
  const excess = steps.reduce((sum, each) => sum + each, 0) - total;
  const sign = Math.sign(excess);
  const furthest = [...steps.keys()].sort((a, b) => sign * (steps[b] - shares[b] - (steps[a] - shares[a])));
  for (const at of furthest.slice(0, Math.abs(excess))) steps[at] -= sign;
  return steps;
}

/** The start, each share and the end as text. What is shown adds up, or multiplies, as it stands. */
function spelledReasons(start, shares, end) {
  if (explained.kind === "factor") {
    const factor = (share) => `× ${spelled(Math.exp(share), Math.max(decimalsFor(Math.exp(share)), 2))}`;
    return [amount(Math.exp(start)), shares.map(factor), amount(Math.exp(end))];
  }
  const isChance = explained.kind === "chance";
  const decimals = isChance ? percentDecimals(end) : decimalsFor(Math.max(...[start, end].map(Math.abs)));
  const toSteps = (isChance ? 100 : 1) * 10 ** decimals;
  const [first, last] = [start, end].map((each) => Math.round(each * toSteps));
  const text = (steps, sign) => spelled(steps / 10 ** decimals, decimals, sign) + (isChance ? "%" : "");
  const steps = apportioned(shares.map((share) => share * toSteps), last - first);
  return [text(first), steps.map((each) => text(each, "exceptZero")), text(last)];
}

function namedReasons(shares) {
  const named = shares
    .map(({ field, share }) => {
      const { value } = inputs[field];
      const typed = fields[field].kind === "date" ? value.replace("T", " ") : value;
      return { name: fields[field].name, label: `${fields[field].name}: ${typed || "not known"}`, share };
    })
    .sort((a, b) => Math.abs(b.share) - Math.abs(a.share));
  if (named.length <= MOST_REASONS) return named;
  const rest = named.splice(MOST_REASONS - 1);
  const share = rest.reduce((sum, each) => sum + each.share, 0);
  return [...named, { name: "", label: `${rest.length} other columns`, share }];
}

function bar(share, largest) {
  const made = element("div", share > 0 ? "bar up" : "bar");
  const length = largest ? (50 * Math.abs(share)) / largest : 0;
  Object.assign(made.style, { width: `${length}%`, marginLeft: `${share > 0 ? 50 : 50 - length}%` });
  return made;
}

function reasonRow(className, label, cell, ...picture) {
  return element("tr", className, heading(label), element("td", "chart", ...picture), cell);
}

function showReasons({ start, shares, end, done }, cells, { columns, output }) {
  const named = namedReasons(shares);
  const [first, middle, last] = spelledReasons(start, named.map(({ share }) => share), end);
  const largest = Math.max(...named.map(({ share }) => Math.abs(share)));
  const exposure = fields.findIndex((field) => field.isExposure);
  const per = exposure < 0 ? "" : ", for one unit of exposure";
  const rows = [
    reasonRow("total", `The average case${per}`, figure("td", first, "start", start)),
    ...named.map(({ name, label, share }, at) => reasonRow("", label, figure("td", middle[at], name, share), bar(share, largest))),
    reasonRow("total", `This case${per}`, figure("td", last, "end", end)),
  ];
  if (exposure >= 0) {
    rows.push(
      reasonRow("", fields[exposure].name, element("td", "", `× ${cells[exposure]}`)),
      reasonRow("total", "The prediction", element("td", "", amount(columns.get("prediction")))),
    );
  }
  byId("why-title").textContent = `What makes up the predicted ${explained.names[output]}`;
  byId("reasons").replaceChildren(...rows);
  byId("progress").textContent = done < 1 ? `Still refining: ${Math.floor(100 * done)}% done.` : "";
  byId("why").hidden = false;
}

async function update() {
  const own = ++latestUpdate;
  const cells = readForm();
  // Until its reasons come, an answer must not stand beside those of an earlier one.
  byId("why").setAttribute("aria-busy", true);
  if (!cells) {
    byId("headline").textContent = "Mend the marked field to see a prediction.";
    byId("interval").replaceChildren();
    byId("further").hidden = byId("why").hidden = true;
    return;
  }
  const answer = model.predict(cells);
  showAnswer(answer);
  const began = performance.now();
  let paused = began;
  for (const reasons of model.reasons(cells, answer.output)) {
    const isDone = reasons.done === 1;
    if (!isDone && performance.now() - paused < MILLISECONDS_A_STRETCH) continue;
    if (isDone || performance.now() - began > MILLISECONDS_BEFORE_A_DRAFT) showReasons(reasons, cells, answer);
    if (isDone) break;
    await new Promise((resume) => setTimeout(resume));
    if (own !== latestUpdate) return;
    paused = performance.now();
  }
  byId("why").setAttribute("aria-busy", false);
}

form.addEventListener("input", update);
form.addEventListener("submit", (event) => event.preventDefault());
// The fields go back only after the event.
form.addEventListener("reset", () => setTimeout(update));
update();
