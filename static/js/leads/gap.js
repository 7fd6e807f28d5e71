// Shows the outcome once the questions have all been asked again.
import { request } from "../server.js";

while ((await request(location.pathname)).checking !== 0) await new Promise((resume) => setTimeout(resume, 1500));
location.reload();
