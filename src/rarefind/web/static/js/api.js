// Requests to the server.

export class ApiError extends Error {
  /** `status` is 0 if no reply came. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const url = (path, query) =>
  `/api/v1${path}${query ? `?${new URLSearchParams(query)}` : ""}`;

export const searchPath = (key, rest = "") => `/searches/${encodeURIComponent(key)}${rest}`;

/** The response, once its headers have shown it to be a success. */
export async function request(address, options) {
  const response = await fetch(address, options).catch((error) => {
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
  const headers = { "Content-Type": "application/json" };
  const response = await request(url(path), {
    method,
    headers,
    body: JSON.stringify(body),
    signal,
  });
  return response.status === 204 ? null : response.json();
}

export const post = (path, body, signal) => send("POST", path, body, signal);

export const get = async (path, query) => (await request(url(path, query))).json();
