const SIGNED_OUT = 4401;
const LONGEST_WAIT_MS = 5000;

/** A socket that reconnects. What is sent while it is down is dropped: `opened` sends what is still wanted. */
export function connect({ opened, lost, received }) {
  let socket;
  let failures = 0;

  function open() {
    socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/chat`);
    socket.onopen = () => {
      failures = 0;
      opened();
    };
    socket.onmessage = (event) => received(JSON.parse(event.data));
    socket.onclose = (event) => {
      if (event.code === SIGNED_OUT) return location.assign(`/sign-in?next=${location.pathname}`);
      if (failures > 0) lost();
      setTimeout(open, Math.min(LONGEST_WAIT_MS, 250 * 2 ** failures++) * (0.5 + Math.random() / 2));
    };
  }

  open();
  return (message) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));
}
