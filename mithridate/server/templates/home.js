"use strict";
const element = (id) => document.getElementById(id);
const form = element("form");
let pending = null;

function clear() {
  pending?.abort(); // and the server drops the work
  pending = null;
  // An earlier verdict must never be taken for the new text's.
  element("results").hidden = element("stop").hidden = true;
  element("status").textContent = element("error").textContent = "";
}

function refuse(message) {
  clear();
  element("error").textContent = message;
}

function show(html) {
  clear();
  const report = new DOMParser().parseFromString(html, "text/html").querySelector("main");
  element("report").className = report.className;
  element("report").replaceChildren(...report.childNodes);
  URL.revokeObjectURL(element("save").href);
  element("save").href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  element("results").hidden = false;
  element("results").focus({ preventScroll: true });
  element("results").scrollIntoView();
}

async function check(path, body, headers) {
  clear();
  if (!form.reportValidity()) return;
  if (body.size > Number(form.dataset.mostBytes)) return refuse(form.dataset.tooLarge);
  const token = element("token")?.value.trim();
  if (token) headers.Authorization = `Bearer ${token.replace(/[^!-~]/g, " ")}`;
  headers.Accept = "text/html";
  const { signal } = (pending = new AbortController());
  element("status").textContent = "Checking…";
  element("stop").hidden = false;
  try {
    const response = await fetch(path, { method: "POST", body, headers, signal });
    if (response.ok) show(await response.text());
    else refuse((await response.json()).detail);
  } catch {
    if (!signal.aborted) refuse("That couldn't be sent. Is the server still running?");
  }
}

function checkFiles(files) {
  if (files.length > 1) return refuse("Give one file at a time.");
  const [file] = files;
  if (file) check("v1/detect-file", file, { "File-Name": encodeURIComponent(file.name) });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const text = element("text").value;
  if (!text.trim()) return refuse("Paste a text first, or choose a file.");
  const body = new Blob([JSON.stringify({ texts: [text], ids: ["Pasted text"] })]);
  check("v1/detect", body, { "Content-Type": "application/json" });
});
element("text").addEventListener("input", clear);
element("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
element("stop").addEventListener("click", () => {
  clear();
  element("text").focus();
});
element("choose").addEventListener("click", () => element("file").click());
element("file").addEventListener("change", ({ target }) => {
  checkFiles([...target.files]);
  target.value = ""; // so that the same file can be chosen again
});
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.toggle("dropping", name === "dragover");
    if (name === "drop") checkFiles(event.dataTransfer.files);
  });
}
