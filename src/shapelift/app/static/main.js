// Shows the workspace that the address names, and loads its code on first use.

import { $ } from "./dom.js";

const WORKSPACES = { sketch: "./sketch/workspace.js", face: "./face/workspace.js", mesh: "./mesh.js" };

async function show() {
  const wanted = location.hash.slice(1);
  const current = Object.hasOwn(WORKSPACES, wanted) ? wanted : "sketch";
  for (const name of Object.keys(WORKSPACES)) {
    $(name).hidden = name !== current;
    $(`${name}-tab`).ariaCurrent = name === current ? "page" : null;
  }
  await import(WORKSPACES[current]);
  $(current).inert = false;
}

// A file dropped beside a workspace would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
addEventListener("hashchange", show);
show();
