// The client of the JSON API in routes.py.

const HTTP_BAD_REQUEST = 400;

/** Dispatched on `window` after each successful POST request. */
export const SAVED_EVENT = "saved";

/** The server rejected the request because its content is invalid. */
export class BadRequestError extends Error {}

/** Return "?name=value&…" without the falsy values, or "" if no value remains. */
export function formatQueryString(parameters) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return query && `?${query}`;
}

export const getJson = (endpoint, parameters = {}) => sendRequest(endpoint + formatQueryString(parameters));

export async function postJson(endpoint, body = {}) {
  const headers = { "Content-Type": "application/json" };
  const result = await sendRequest(endpoint, { method: "POST", headers, body: JSON.stringify(body), keepalive: true });
  dispatchEvent(new Event(SAVED_EVENT));
  return result;
}

/** Like `postJson`, but the message of an error states that nothing was saved. */
export async function saveAnnotation(endpoint, body) {
  try {
    return await postJson(endpoint, body);
  } catch (error) {
    error.message = `Not saved: ${error.message}`;
    throw error;
  }
}

async function sendRequest(path, options) {
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error("the server is not responding; check that kvqa-build serve is still running");
  });
  const result = await response.json();
  if (response.status === HTTP_BAD_REQUEST) throw new BadRequestError(result.error);
  if (!response.ok) throw new Error(result.error);
  return result;
}
