// What the page's modules share. Text from the archive only ever becomes text nodes and attributes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function address(path, ...parameters) {
  return `api/${path}?${new URLSearchParams(parameters.flatMap((each) => [...new URLSearchParams(each)]))}`;
}

export async function ask(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server does not answer. Is wavdex serve still running?");
  });
  const body = await response.json().catch(() => ({}));
  if (response.ok) return body;
  const invalid = body.detail?.[0]?.loc && `${body.detail[0].loc[1]}: ${body.detail[0].msg}`;
  throw new Error(invalid || body.detail || `The server failed (${response.status}).`);
}

// Wraps requests of which only the newest matters: an overtaken one never settles.
export function newestOnly() {
  let newest = 0;
  return (request) => {
    const mine = ++newest;
    return new Promise((resolve, reject) =>
      request.then((value) => mine === newest && resolve(value), (error) => mine === newest && reject(error)));
  };
}

export const tileName = (scene, x, y) => `tile:${scene}@${x},${y}`;
