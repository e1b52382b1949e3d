// The matches that have arrived since a search was last looked at.

import { get, post, searchPath } from "../api.js";
import { number } from "../ui/format.js";

/** A failure is not news: the header says when the server is away. */
export const countNew = (key) => get(searchPath(key, "/new")).catch(() => 0);

export const markSeen = (key) => post(searchPath(key, "/seen")).catch(() => {});

/** The tab New is there while it is open or has something to show. */
export async function showNewTab(tabs, key) {
  const count = await countNew(key);
  const label = tabs.querySelector("[data-view=new]");
  if (!label) return;
  label.textContent = count ? number(count) : "";
  label.parentElement.hidden = !count && !label.parentElement.ariaCurrent;
}
