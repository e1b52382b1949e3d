// What the server says of itself once, and what this browser remembers of its user.

import { first, get } from "./api.js";

export const session = await first(get("/session"));

const DEFAULTS = { name: null, theme: "system", stacks: true, zoom: false, size: 1 };

export const preference = (name) =>
  JSON.parse(localStorage.getItem(`preference ${name}`)) ?? DEFAULTS[name];

export const prefer = (name, value) =>
  localStorage.setItem(`preference ${name}`, JSON.stringify(value));

/** The server's login name is only its owner's: anyone may come through a tunnel. */
export const userName = () => preference("name") ?? (session.is_owner ? session.user : null);
