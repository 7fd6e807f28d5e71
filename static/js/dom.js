export const byId = (id) => document.getElementById(id);

/** Strings among the children become text, never markup. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const notice = (kind, text) => element("p", { className: `notice ${kind}` }, text);

/** Also hears of elements that are added later. */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  });
}

let toastTimer;

export function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), 1500 + text.length * 50);
}

/** `navigator.clipboard` is missing on plain HTTP, which is how many teams reach an office server. */
export function copy(formats) {
  const fill = (event) => {
    event.preventDefault();
    for (const [type, value] of Object.entries(formats)) event.clipboardData.setData(type, value);
  };
  document.addEventListener("copy", fill);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  toast(copied ? "Copied" : "The browser did not allow copying. Select the text instead.");
}
