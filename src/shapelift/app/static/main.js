// Shows the workspace that the address names, and loads its code on first use.

import { $ } from "./shared/dom.js";

const WORKSPACES = ["sketch", "face", "mesh"];

async function show() {
  const current = WORKSPACES.find((name) => location.hash === `#${name}`) ?? WORKSPACES[0];
  for (const name of WORKSPACES) {
    $(name).hidden = name !== current;
    $(`${name}-tab`).ariaCurrent = name === current ? "page" : null;
  }
  await import(`./${current}/workspace.js`);
  $(current).inert = false;
}

// A file dropped beside a workspace would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
addEventListener("hashchange", show);
show();
