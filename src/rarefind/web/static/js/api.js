// Requests to the server.

export class ApiError extends Error {
  /** `status` is 0 if no reply came. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// Signing in leaves these in the address. Unlike a cookie, storage belongs to this port alone.
for (const [name, secret] of new URLSearchParams(location.search))
  if (["proof", "owner"].includes(name)) localStorage.setItem(name, secret);
history.replaceState(null, "", location.pathname + location.hash);

export const signIn = () => location.replace(`${location.pathname}?token=${location.hash}`);

export const withProof = (path, query) =>
  `${path}?${new URLSearchParams({ ...query, proof: localStorage.getItem("proof") })}`;

export const url = (path, query) => withProof(`/api/v1${path}`, query);

export const searchPath = (key, rest = "") => `/searches/${encodeURIComponent(key)}${rest}`;

/** The response, once its headers have shown it to be a success. */
export async function request(address, options) {
  const headers = {
    "Content-Type": "application/json",
    "X-Rarefind-Owner": localStorage.getItem("owner"),
  };
  const response = await fetch(address, { headers, ...options }).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new ApiError(0, "The server does not answer. Is rarefind serve still running?");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new ApiError(
    response.status,
    detail ?? `The server replied ${response.status} ${response.statusText}.`,
  );
}

export async function send(method, path, body, signal) {
  const response = await request(url(path), { method, body: JSON.stringify(body), signal });
  return response.status === 204 ? null : response.json();
}

export const post = (path, body, signal) => send("POST", path, body, signal);

export const get = async (path, query) => (await request(url(path, query))).json();

/** A page's first request, which leads to the sign-in form if it is refused. */
export const first = (asking) =>
  asking.catch((error) => (error.status === 401 ? new Promise(signIn) : Promise.reject(error)));

/** The browser does the download, so that it streams to disk. It would hide an error, so ask first. */
export async function download(address, signal) {
  await (await request(address, { signal })).body.cancel();
  signal?.throwIfAborted();
  Object.assign(document.createElement("a"), { href: address, download: "" }).click();
}
