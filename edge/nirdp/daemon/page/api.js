// Calls to the daemon. The token travels in a header, and is kept for this tab only.
import { byId } from "./dom.js";

const RECONNECT_MS = 1500;
const SILENCE_MS = 40000; // the daemon sends something every 15 s
let asking = null;

function askForToken(wasWrong) {
  asking ??= new Promise((resolve) => {
    const dialog = byId("sign-in");
    byId("token-wrong").hidden = !wasWrong;
    dialog.onclose = () => {
      sessionStorage.token = byId("token").value.replace(/[^!-~]/g, "");
      byId("token").value = "";
      asking = null;
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

/** The Response; or it throws the daemon's {kind, cause, remedy}. */
export async function request(method, path, body, signal) {
  const token = sessionStorage.token;
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, { method, headers, signal, body: JSON.stringify(body) }).catch(() => {
    throw { kind: "offline", cause: "The station does not answer.", remedy: "Check the network, and try again." };
  });
  if (response.status === 401) {
    if (token === sessionStorage.token) await askForToken(Boolean(token));
    return request(method, path, body, signal);
  }
  if (!response.ok) throw await response.json();
  return response;
}

export const call = async (method, path, body) => (await request(method, path, body)).json();

/** Follow the event stream for ever. EventSource cannot send a header, hence fetch. */
export async function listen(handlers) {
  for (;;) {
    try {
      const abort = new AbortController();
      const response = await request("GET", "v1/events", undefined, abort.signal);
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      handlers.connected();
      for (let rest = ""; ; ) {
        const silence = setTimeout(() => abort.abort(), SILENCE_MS);
        const { value, done } = await reader.read().finally(() => clearTimeout(silence));
        if (done) break;
        const messages = (rest + value).split("\n\n");
        rest = messages.pop();
        for (const message of messages) {
          const [, name, data] = message.match(/^event: (\w+)\ndata: (.*)$/s) ?? [];
          if (name) handlers[name]?.(JSON.parse(data));
        }
      }
    } catch (error) {
      console.warn(error);
    }
    handlers.lost();
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
  }
}
