// Talking to the server, which holds all the state. The page only draws the latest that it was sent.
const token = new URLSearchParams(location.search).get("token");
let state = null;
let queue = Promise.resolve();
let pending = 0;

async function call(path, parameters = {}, body = null) {
  const options = body ? {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)} : {};
  let response;
  try {
    response = await fetch(`/api/${path}?${new URLSearchParams({token, ...parameters})}`, options);
  } catch {
    throw new Error("wsne ask has stopped. Your earlier answers are saved: start it again, and open its new address.");
  }
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

function complain(error) {
  // An open dialog would cover the message.
  const dialog = [...document.querySelectorAll("dialog[open]")].pop();
  if (dialog) dialog.prepend(byId("problem"));
  else document.querySelector("main").before(byId("problem"));
  Object.assign(byId("problem"), {textContent: error.message, hidden: false});
}

// Requests that bring a state go one at a time, so that an older state is never drawn over a newer one.
function inTurn(request) {
  queue = queue.then(request).catch(complain);
  return queue;
}

const reload = () => inTurn(async () => draw(await call("state")));

// Resolves to the new state, or to undefined if the change was refused.
function change(action, body = {}) {
  const opening = state.opening;
  pending += 1;
  document.body.ariaBusy = true;
  return inTurn(async () => {
    try {
      draw(await call(action, {}, {opening, ...body}));
      byId("problem").hidden = true;
      return state;
    } catch (error) {
      await call("state").then(draw, () => {});
      throw error;
    } finally {
      pending -= 1;
      document.body.ariaBusy = pending > 0;
    }
  });
}

// For a list that follows typing: only the reply to the latest request is shown.
function latestOnly(path, show) {
  let latest = 0;
  return async (parameters) => {
    const turn = ++latest;
    try {
      const reply = await call(path, parameters);
      if (turn === latest) show(reply, parameters);
    } catch (error) {
      complain(error);
    }
  };
}

function afterTyping(input, action) {
  let timer;
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(action, 150);
  });
}
