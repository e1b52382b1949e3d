// What the server says of itself once, and what this browser remembers of its user.

import { get } from "./api.js";

export const session = await get("/session");

const DEFAULTS = { name: null, theme: "system", stacks: true, zoom: false, size: 1 };

export const preference = (name) =>
  JSON.parse(localStorage.getItem(`preference ${name}`)) ?? DEFAULTS[name];

export const prefer = (name, value) =>
  localStorage.setItem(`preference ${name}`, JSON.stringify(value));

export const userName = () => preference("name") ?? session.user;
