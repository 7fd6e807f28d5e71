export const UNREACHABLE = "Footnote cannot be reached. Check your connection and try again.";

export const csrfToken = () => document.querySelector("[name=csrfmiddlewaretoken]").value;

/** Resolves to the reply's JSON. Any failure resolves to `{error}`, in words for the person at the page. */
export async function request(url, body) {
  const headers = { Accept: "application/json", "X-CSRFToken": csrfToken() };
  try {
    const response = await fetch(url, { method: body ? "POST" : "GET", headers, body });
    return await response.json().catch(() => ({ error: `The server answered with status ${response.status}.` }));
  } catch {
    return { error: UNREACHABLE };
  }
}
