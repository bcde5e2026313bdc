"use strict";
const settings = JSON.parse(document.getElementById("settings").textContent);
const { tasks, questions, subject } = settings;
const element = (id) => document.getElementById(id);
const templates = document.querySelectorAll("template");
const boxes = [...document.querySelectorAll(".question")];

// Each rater's answers about each task have a key of their own, so that no tab or page writes over another's work.
// What the browser refuses to keep stays in `unkept`.
const unkept = new Map();
const keyOf = (name) => `eval-assets/${settings.person}/${name}`;

function recall(name) {
  try {
    return unkept.get(name) ?? JSON.parse(localStorage.getItem(keyOf(name)));
  } catch {
    return null;
  }
}

function keep(name, value) {
  try {
    localStorage.setItem(keyOf(name), JSON.stringify(value));
    unkept.delete(name);
  } catch {
    unkept.set(name, value);
  }
}

const answerTo = (task) => recall(task.id) ?? { scores: {}, comment: "" };
const scoreOf = (answer, index) => new Map(Object.entries(answer.scores)).get(questions[index].criterion) ?? "";
const isFinished = (task, answer = answerTo(task)) => task.asks.every((index) => scoreOf(answer, index));

// The two lists below are brought up to date one task at a time, since a page may hold many thousands.
const finished = tasks.map((task) => isFinished(task));
const changedAt = tasks.map((task) => answerTo(task).changed ?? 0);
const places = new Map(tasks.map((task, index) => [task.id, index]));
let place = 0;
let current = 0;

function tally(index) {
  finished[index] = isFinished(tasks[index]);
  changedAt[index] = answerTo(tasks[index]).changed ?? 0;
}

const lastChange = () => changedAt.reduce((a, b) => Math.max(a, b), 0);
const isUnsaved = () => lastChange() > (recall(`saved/${settings.page}`) ?? 0);

// `copy` and `changed` let the import tell a change of mind from two people who shared a page.
function change(parts) {
  const before = answerTo(tasks[place]);
  const copy = before.copy ?? Math.random().toString(36).slice(2);
  keep(tasks[place].id, { ...before, ...parts, copy, changed: Math.max(Date.now(), lastChange() + 1) });
  tally(place);
  tell("");
  showAnswers();
}

function score(index, value) {
  change({ scores: { ...answerTo(tasks[place]).scores, [questions[index].criterion]: value } });
}

function tell(message) {
  element("notice").textContent = message;
  element("notice").hidden = !message;
}

function showAnswers() {
  const answer = answerTo(tasks[place]);
  const done = finished.filter(Boolean).length;
  const saved = done && !isUnsaved() ? ", all saved" : isUnsaved() ? ", not yet saved to a file" : "";
  element("count").textContent = `${done} of ${tasks.length} finished${saved}`;
  element("progress").value = done;
  element("unkept").hidden = !unkept.size;
  element("save").classList.toggle("primary", done === tasks.length && isUnsaved());
  element("next").classList.toggle("primary", finished[place]);
  element("alone").hidden = !answer.comment.trim() || Object.values(answer.scores).some(Boolean);
  boxes.forEach((box, index) => {
    for (const button of box.querySelectorAll("button")) {
      button.setAttribute("aria-pressed", button.value === scoreOf(answer, index));
    }
  });
}

function showFields() {
  const answer = answerTo(tasks[place]);
  element("comment").value = answer.comment;
  boxes.forEach((box, index) => {
    const field = box.querySelector("input");
    if (field) field.value = scoreOf(answer, index).replace("n/a", "");
    box.querySelector(".flag").hidden = true;
  });
}

function mark(index) {
  current = index;
  boxes.forEach((box, other) => box.classList.toggle("current", other === index));
}

function focusOn(index, { scroll = true } = {}) {
  mark(index);
  const field = boxes[index].querySelector("input");
  (field ?? boxes[index]).focus({ preventScroll: true });
  field?.select();
  if (scroll) boxes[index].scrollIntoView({ block: "nearest" });
}

// A long context would push the output out of sight. A conversation is folded to its end, which the output answers.
function fold() {
  for (const part of element("task").querySelectorAll(".given")) {
    const text = part.lastElementChild;
    if (text.offsetHeight < innerHeight * 0.45) continue;
    part.classList.add("folded");
    part.append(Object.assign(element("unfold").cloneNode(true), { id: "", hidden: false, onclick: unfold }));
    if (text.querySelector(".turns")) text.scrollTop = text.scrollHeight;
  }
}

function unfold() {
  for (const part of element("task").querySelectorAll(".folded")) part.classList.remove("folded");
  focusOn(current, { scroll: false });
}

function show(index) {
  place = index;
  const task = tasks[place];
  const answer = answerTo(task);
  element("place").textContent = `${subject} ${place + 1} of ${tasks.length}`;
  element("task").replaceChildren(templates[place].content.cloneNode(true));
  fold();
  element("back").disabled = !place;
  boxes.forEach((box, question) => (box.hidden = !task.asks.includes(question)));
  tell("");
  showFields();
  showAnswers();
  focusOn(task.asks.find((question) => !scoreOf(answer, question)) ?? task.asks[0], { scroll: false });
  document.querySelector("aside").scrollTo(0, 0);
  scrollTo(0, 0);
}

function toUnfinished() {
  const later = finished.indexOf(false, place + 1);
  const index = later < 0 ? finished.indexOf(false) : later;
  if (index >= 0) show(index);
  else tell("You have finished them all. Choose Save answers, and send the file back.");
  return index >= 0;
}

function move(step) {
  element("guide").open = false;
  if (place + step < tasks.length) show(Math.max(place + step, 0));
  else if (toUnfinished()) tell(`That was the last, but this one is unfinished (${finished.filter((f) => !f).length} left).`);
}

function stepQuestion(step) {
  const { asks } = tasks[place];
  const index = asks[asks.indexOf(current) + step];
  if (index !== undefined) focusOn(index);
  return index !== undefined;
}

function choose(index, value) {
  score(index, value);
  showFields();
  focusOn(index);
  if (value) stepQuestion(1);
}

function typed(index, text) {
  const { low, high } = questions[index];
  // With thousands on the scale, a comma may not mark decimals.
  const written = Math.max(-low, high) < 1000 ? text.trim().replace(",", ".") : text.trim();
  const fits = /^-?(\d+\.?\d*|\.\d+)$/.test(written) && Number(written) >= low && Number(written) <= high;
  score(index, fits ? String(Number(written)) : "");
  const flag = boxes[index].querySelector(".flag");
  flag.textContent = `Type a number from ${low} to ${high}.`;
  flag.hidden = fits || !written;
}

function save() {
  tasks.forEach((_, index) => tally(index));
  const answers = tasks.filter((task) => recall(task.id)).map((task) => ({ label_id: task.id, ...answerTo(task) }));
  if (!answers.length) return tell("There is nothing to save yet.");
  const done = finished.filter(Boolean).length;
  const file = JSON.stringify({ format: settings.format, rater: settings.rater, answers }, null, 1);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([file], { type: "application/json" }));
  link.download = `${settings.stem}-${done}-of-${tasks.length}.json`;
  link.click();
  keep(`saved/${settings.page}`, lastChange());
  showAnswers();
  tell(`Look for ${link.download} among your downloads, and send it to whoever gave you this page.`);
}

async function load(file) {
  const saved = await file.text().then(JSON.parse).catch(() => null);
  if (saved?.format !== settings.format) return tell(`${file.name} was not saved from a page like this one.`);
  if (saved.rater !== settings.rater) return tell(`${file.name} holds the answers of ${saved.rater}.`);
  const ours = saved.answers.filter((answer) => places.has(answer.label_id));
  let taken = 0;
  for (const { label_id: id, ...answer } of ours) {
    const here = recall(id);
    if (here && (here.copy !== answer.copy || here.changed >= answer.changed)) continue;
    keep(id, answer);
    tally(places.get(id));
    taken += 1;
  }
  show(Math.max(finished.indexOf(false), 0));
  const rest = taken < ours.length ? " The others were answered here already, and stay as they are." : "";
  tell(`Loaded ${taken} of the ${saved.answers.length} in ${file.name}.${rest}`);
}

function actionFor(event) {
  const { target } = event;
  // On a keyboard of another alphabet, a key counts as the Latin letter that shares it.
  const key = (/^[^ -~]$/.test(event.key) && event.code.startsWith("Key") ? event.code.slice(3) : event.key).toLowerCase();
  // Windows reports AltGr, which types letters, as Ctrl and Alt. Safari marks the key that ends a composition by 229 alone.
  if (event.altKey || event.isComposing || event.keyCode === 229) return null;
  if (event.ctrlKey || event.metaKey) return key === "s" && save;
  if (target === element("comment")) {
    return (key === "escape" || (key === "enter" && !event.shiftKey)) && (() => focusOn(current));
  }
  const inField = target.matches(".question input");
  const button = [...boxes[current].querySelectorAll("button")].find((choice) => choice.dataset.key === key);
  if (button) return () => choose(current, button.value);
  const several = tasks[place].asks.length > 1;
  const isMistyped = !boxes[current].querySelector(".flag").hidden;
  const movesCaret = inField && target.value !== "";
  const onEnter = () => (event.shiftKey ? move(-1) : (inField && stepQuestion(1)) || move(1));
  return {
    enter: !target.matches("button, summary") && (() => isMistyped || onEnter()),
    arrowright: !movesCaret && (() => move(1)),
    arrowleft: !movesCaret && (() => move(-1)),
    arrowdown: several && (() => stepQuestion(1)),
    arrowup: several && (() => stepQuestion(-1)),
    backspace: !inField && (() => choose(current, "")),
    " ": inField && (() => scrollBy(0, innerHeight * (event.shiftKey ? -0.8 : 0.8))),
    c: () => element("comment").focus(),
    e: unfold,
    s: save,
    u: toUnfinished,
    "?": () => (element("guide").open = !element("guide").open) && scrollTo(0, 0),
  }[key];
}

addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  // A key that is held down would answer questions that nobody has read.
  if (!event.repeat || event.key.startsWith("Arrow")) action();
});
boxes.forEach((box, index) => {
  box.addEventListener("focusin", () => mark(index));
  box.querySelector("input")?.addEventListener("input", (event) => typed(index, event.target.value));
  for (const button of box.querySelectorAll("button")) button.onclick = () => choose(index, button.value);
});
element("comment").oninput = ({ target }) => change({ comment: target.value.toWellFormed?.() ?? target.value });
element("back").onclick = () => move(-1);
element("next").onclick = () => move(1);
element("save").onclick = () => {
  save();
  focusOn(current, { scroll: false });
};
element("load").onclick = () => element("file").click();
element("file").onchange = async ({ target }) => {
  if (target.files.length) await load(target.files[0]);
  target.value = "";
};
addEventListener("storage", ({ key }) => {
  const index = places.get(key?.slice(keyOf("").length));
  if (index !== undefined) tally(index);
  if (index === place) showFields();
  showAnswers();
});
addEventListener("beforeunload", (event) => {
  if (unkept.size && isUnsaved()) event.preventDefault();
});

keep("storage works", true);
element("work").hidden = false;
element("guide").open = !lastChange();
show(Math.max(finished.indexOf(false), 0));
if (!finished.includes(false)) toUnfinished();
